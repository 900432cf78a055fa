"""What every kind of network has in common: an ONNX graph, run on the CPU."""

from abc import ABC, abstractmethod
from pathlib import Path

import onnxruntime

FATAL_ONLY = 4

# One pool of working memory for all networks, or each would keep the most that it ever needed.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({}),
)


class Network(ABC):
    """Threads may share one. `source_sha256` is that of the file that it was installed from."""

    def __init__(self, name: str, file: Path, source_sha256: str) -> None:
        self.name = name
        self.source_sha256 = source_sha256
        self._session = open_session(file)

    @abstractmethod
    def check(self) -> None:
        """Run once before going live, and raise an `AppError` that says what the model lacks."""


def open_session(model: Path | bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    """By default it computes on its caller's thread alone, so that callers run in parallel."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.enable_mem_pattern = False  # It would keep a plan for every length ever seen.
    options.log_severity_level = FATAL_ONLY  # Errors are raised as well.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
