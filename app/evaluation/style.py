"""How every plot looks. Importing this needs the `plots` extra."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO

import matplotlib
from matplotlib.figure import Figure

INK, MUTED, RULE = "#1c2330", "#5d6675", "#dfe3ea"
# Told apart with any colour vision.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5d3a9b", "#7f7f7f")
WIDTH_INCHES = 10


@contextmanager
def plot_style() -> Iterator[None]:
    """Draw and save inside this block. Text stays text: `$` starts no formula."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rc("text", parse_math=False, color=INK)
        matplotlib.rc("svg", fonttype="none", hashsalt="voiceid")
        matplotlib.rcParams["font.sans-serif"] = ["DejaVu Sans", "Arial"]
        matplotlib.rc("figure.constrained_layout", use=True, h_pad=0.08, w_pad=0.08)
        matplotlib.rc("axes", edgecolor=RULE, labelcolor=MUTED, axisbelow=True)
        matplotlib.rc("axes", titlesize=10, titleweight="bold", titlelocation="left")
        matplotlib.rc("axes.spines", top=False, right=False)
        for ticks in ("xtick", "ytick"):
            matplotlib.rc(ticks, color=RULE, labelcolor=MUTED, labelsize=9)
        matplotlib.rc("grid", color=RULE, linewidth=0.7)
        matplotlib.rc("legend", frameon=False, fontsize=9)
        # The browser draws an SVG's text, with fonts for scripts that matplotlib's own lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def as_svg(figure: Figure) -> str:
    """The same figure always gives the same text."""
    file = StringIO()
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return "<svg" + file.getvalue().partition("<svg")[2]
