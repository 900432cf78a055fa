"""The models that voiceid knows by name. Any other name is a user's own embedder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from app.models.download import Download
from app.models.embedder import Embedder
from app.models.network import Network

COMPACT_MODEL = Path(__file__).with_name("compact.onnx")


@dataclass(frozen=True)
class Entry:
    title: str
    kind: type[Network]
    source: Download | Path
    """What `voiceid models pull` fetches, or an ONNX file that comes with the package."""
    convert: Callable[[bytes], bytes] = bytes
    """Turns the download into an ONNX graph, if it is not one."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """Keyword arguments of `kind`."""
    benefit: str = ""
    """Completes the offer "NAME ..." that `make run` makes."""


def _build_campplus(checkpoint: bytes) -> bytes:
    from app.models.campplus.build import build_campplus  # A running service does without onnx.

    return build_campplus(checkpoint)


# Of the embedders that are installed, the first is the default engine.
CATALOGUE = {
    "campplus": Entry(
        title="the CAM++ checkpoint",
        kind=Embedder,
        source=Download(
            url="https://modelscope.cn/models/iic/speech_campplus_sv_zh_en_16k-common_advanced"
            "/resolve/v1.0.0/campplus_cn_en_common.pt",
            sha256="92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199",
            megabytes=28,
        ),
        convert=_build_campplus,
        benefit="is far more accurate than the built-in engine",
    ),
    "compact": Entry(
        title="the built-in network",
        kind=Embedder,
        source=COMPACT_MODEL,
        settings={"window_frames": 500},  # near the length of the crops that it learned from
    ),
}
DOWNLOADS = {name: e.source for name, e in CATALOGUE.items() if isinstance(e.source, Download)}
BUNDLED = {name: e.source for name, e in CATALOGUE.items() if isinstance(e.source, Path)}


def kind_of(name: str) -> type[Network]:
    return CATALOGUE[name].kind if name in CATALOGUE else Embedder
