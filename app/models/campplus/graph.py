"""A small builder of ONNX graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

INPUT = "x"
OUTPUT = "embedding"
RUNTIME_DOMAIN = "com.microsoft"
OPSETS = {"": 17, RUNTIME_DOMAIN: 1}
IR_VERSION = 8

Operand = str | NDArray[Any] | np.generic | list[int]
"""The name of a value, or a constant."""


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: dict[tuple[str, tuple[int, ...], bytes], TensorProto] = {}

    def add(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Append a node, and return the name of its output."""
        output = f"{operator}{len(self._nodes)}"
        inputs = [self._name(operand) for operand in operands]
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def serialize(self, input_shape: Sequence[int | str], outputs: dict[str, str]) -> bytes:
        """`outputs` maps public names to values."""
        exits = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        graph = helper.make_graph(
            self._nodes + exits,
            "campplus",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            list(self._constants.values()),
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        key = (array.dtype.str, array.shape, array.tobytes())
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, f"c{len(self._constants)}")
        return str(self._constants[key].name)
