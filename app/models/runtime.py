"""How every graph is run."""

from pathlib import Path

import onnxruntime

FATAL_ONLY = 4


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """A session that computes on its caller's thread alone, so that callers run in parallel."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # It would keep a plan for every length ever seen.
    options.log_severity_level = FATAL_ONLY  # Errors are raised as well.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
