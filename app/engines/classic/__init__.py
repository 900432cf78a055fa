"""Vector quantization and mixture models over the classic feature sets."""

from app.engines.classic.engine import ClassicEngine, loud_speech
from app.engines.classic.spec import NAMES, Spec

__all__ = ["NAMES", "ClassicEngine", "create", "loud_speech"]


def create(spec: str) -> ClassicEngine:
    """The engine for one of NAMES, or for a variation such as `vq:mfcc,codewords=32,filters=26`."""
    return ClassicEngine(Spec.parse(spec))
