"""Plots need an extra, and the commands do without it."""

from importlib.util import find_spec

from app.cli.output import note


def can_plot() -> bool:
    """If not, it says how."""
    if find_spec("matplotlib"):
        return True
    note("For the plots, run this again after: pip install matplotlib")
    return False
