"""The models that voiceid knows by name. Any other name is a user's own embedder."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from app.models.download import Download
from app.models.embedder import Embedder
from app.models.network import Network
from app.models.segmenter import Segmenter

COMPACT_MODEL = Path(__file__).with_name("compact.onnx")
HUGGING_FACE = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")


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
        settings={"two_cores": True},  # a third sooner, with the same result
        benefit="is far more accurate than the built-in engine",
    ),
    "compact": Entry(
        title="the built-in network",
        kind=Embedder,
        source=COMPACT_MODEL,
        settings={"window_frames": 500},  # near the length of the crops that it learned from
    ),
    "segmentation": Entry(
        title="pyannote's segmentation-3.0",
        kind=Segmenter,
        source=Download(
            url=f"{HUGGING_FACE}/onnx-community/pyannote-segmentation-3.0"
            "/resolve/733a93b6473d019a773298e08cefa686894b1854/onnx/model.onnx",
            sha256="057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
            megabytes=6,
        ),
        benefit="lets timelines hear people who talk at once",
    ),
}
DOWNLOADS = {name: e.source for name, e in CATALOGUE.items() if isinstance(e.source, Download)}
BUNDLED = {name: e.source for name, e in CATALOGUE.items() if isinstance(e.source, Path)}


def kind_of(name: str) -> type[Network]:
    return CATALOGUE[name].kind if name in CATALOGUE else Embedder
