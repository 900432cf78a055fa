from functools import cache
from pathlib import Path
from uuid import uuid4

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from app.audio.decoding import decode
from app.models.store import ModelStore

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


@pytest.fixture(scope="session")
def example():
    @cache
    def read(name):
        with (EXAMPLES / f"{name}.opus").open("rb") as file:
            return decode(file)

    return read


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Writes an embedder: a projection of the frames, rectified and averaged over time."""
    folder = tmp_path_factory.mktemp("sources")

    def write(*, seed=0, bands=80, frames="frames", bands_first=False, pooled=True, gain=1.0):
        weight = gain * np.random.default_rng(seed).standard_normal((bands, 16), np.float32)
        nodes = [
            helper.make_node(
                "Transpose", ["feats"], ["rows"], perm=[0, 2, 1] if bands_first else [0, 1, 2]
            ),
            helper.make_node("MatMul", ["rows", "weight"], ["projected"]),
            helper.make_node("Abs", ["projected"], ["rectified"]),
            helper.make_node("ReduceMean", ["rectified"], ["embs"], axes=[1 if pooled else 2]),
        ]
        shape = ["batch", bands, frames] if bands_first else ["batch", frames, bands]
        graph = helper.make_graph(
            nodes,
            "tiny",
            [helper.make_tensor_value_info("feats", TensorProto.FLOAT, shape)],
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
                for name in ("rectified", "embs")
            ],
            [numpy_helper.from_array(weight, "weight")],
        )
        path = folder / f"{uuid4().hex}.onnx"
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
        return path

    return write


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "models")


@pytest.fixture
def install(store):
    def publish(name, source, front_end=None):
        with store.install(name, source, front_end):
            pass
        return store.load(name)

    return publish
