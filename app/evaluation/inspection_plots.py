"""The plots of an inspection, as PNG files."""

from collections.abc import Mapping
from math import ceil
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats

from app.evaluation.inspection import Inspection
from app.evaluation.style import INK, MUTED, RULE, WIDTH_INCHES, colour, plot_style
from app.features.frames import SAMPLE_RATE, Floats

DOTS_PER_INCH = 130
MAX_POINTS = 4000
FEATURES_SHOWN = 6

Model = Mapping[str, np.ndarray]


def save_plots(inspection: Inspection, folder: Path) -> None:
    with plot_style():
        for name, plot in {"speech": _speech, "features": _features, "model": _model}.items():
            plot(inspection).savefig(folder / f"{name}.png", dpi=DOTS_PER_INCH)


def _speech(inspection: Inspection) -> Figure:
    recording = inspection.recording
    figure = Figure((WIDTH_INCHES, 3))
    axes = figure.subplots()
    samples = recording.samples
    starts = np.arange(0, len(samples), ceil(len(samples) / MAX_POINTS))
    envelope = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    axes.fill_between(starts / SAMPLE_RATE, *envelope, color=INK, linewidth=0.3, zorder=2)
    _mark_speech(axes, inspection, (0, 1), alpha=0.18)
    title = (
        f"Detected speech, shaded: {recording.speech_seconds:.1f} s of {recording.seconds:.1f} s"
    )
    axes.set(title=title, xlabel="Seconds", ylabel="Amplitude", xlim=(0, recording.seconds))
    return figure


def _features(inspection: Inspection) -> Figure:
    figure = Figure((WIDTH_INCHES, 4))
    axes = figure.subplots()
    frames = _thinned(inspection.features)
    if inspection.fitted is None:
        title, row, unit, colours = "Filter banks", "Mel band", "Log energy", "magma"
        low, high = np.quantile(frames, [0.05, 1]).tolist()
    else:
        title, row, unit, colours = "Features", "Feature", "Deviations from its mean", "RdBu_r"
        frames = (frames - frames.mean(axis=0)) / np.maximum(frames.std(axis=0), 1e-6)
        low, high = -3, 3
    extent = 0, inspection.recording.seconds, 0.5, frames.shape[1] + 0.5
    image = axes.imshow(
        frames.T, colours, aspect="auto", origin="lower", extent=extent, vmin=low, vmax=high
    )
    _mark_speech(axes, inspection, (1.01, 0.02), alpha=1)
    axes.set_title(f"{title} of {inspection.engine}, with the speech marked above", pad=14)
    axes.set(xlabel="Seconds", ylabel=row)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(image, label=unit, pad=0.015)
    return figure


def _mark_speech(
    axes: Axes, inspection: Inspection, band: tuple[float, float], alpha: float
) -> None:
    axes.set_ylim(axes.get_ylim())
    axes.broken_barh(
        [(start, stop - start) for start, stop in inspection.spans],
        band,
        transform=axes.get_xaxis_transform(),
        facecolor=colour(0),
        alpha=alpha,
        clip_on=False,
    )


def _model(inspection: Inspection) -> Figure:
    model, frames = inspection.model, inspection.fitted
    if frames is None:
        kind, figure = "Embedding", _embedding(model["embedding"])
    elif "codewords" in model:
        kind, figure = "Codebook", _codebook(model["codewords"], _thinned(frames))
    else:
        kind, figure = "Mixture", _mixture(model, frames)
    figure.suptitle(f"{kind} of {inspection.engine}", x=0.01, ha="left", weight="bold")
    return figure


def _embedding(embedding: np.ndarray) -> Figure:
    figure = Figure((WIDTH_INCHES, 3))
    axes = figure.subplots()
    axes.bar(np.arange(len(embedding)) + 1, embedding, color=colour(0))
    axes.set(xlabel="Dimension", ylabel="Value", xlim=(0, len(embedding) + 1))
    axes.grid(axis="y")
    return figure


def _codebook(codewords: np.ndarray, frames: Floats) -> Figure:
    figure = Figure((WIDTH_INCHES, 4.6))
    cloud, table = figure.subplots(1, 2)
    centre = frames.mean(axis=0)
    plane = np.linalg.svd(frames - centre, full_matrices=False)[2][:2]
    cloud.plot(*plane @ (frames - centre).T, ".", color=MUTED, alpha=0.3, ms=3, label="Frames")
    cloud.plot(*plane @ (codewords - centre).T, "o", c=colour(5), mec="white", label="Codewords")
    cloud.set(xlabel="First principal axis", ylabel="Second principal axis")
    cloud.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    reach = np.abs(codewords).max()
    extent = 0.5, codewords.shape[1] + 0.5, len(codewords) + 0.5, 0.5
    image = table.imshow(codewords, "RdBu_r", aspect="auto", extent=extent, vmin=-reach, vmax=reach)
    table.set(xlabel="Feature", ylabel="Codeword")
    table.locator_params(integer=True, min_n_ticks=1)
    figure.colorbar(image, label="Value")
    return figure


def _mixture(model: Model, frames: Floats) -> Figure:
    figure = Figure((WIDTH_INCHES, 5.4))
    count = min(FEATURES_SHOWN, frames.shape[1])
    for column in range(count):
        axes = figure.add_subplot(ceil(count / 3), min(count, 3), column + 1)
        values = frames[:, column]
        grid = np.linspace(values.min() - 0.5, values.max() + 0.5, 300)
        parts = model["weights"] * _densities(model, column, grid[:, None])
        axes.hist(values, 40, density=True, color=RULE, label="Frames")
        axes.plot(grid, parts, color=colour(1), linewidth=0.7)[0].set_label("Components")
        axes.plot(grid, parts.sum(axis=1), color=colour(0), linewidth=2, label="Mixture")
        axes.set(xlabel=f"Feature {column + 1} of {frames.shape[1]}", yticks=[])
        axes.spines.left.set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _densities(model: Model, column: int, values: np.ndarray) -> np.ndarray:
    """Each component's density in one feature. Shapes: (num_values, 1) -> (num_values, size)."""
    of = {name: array[:, column] for name, array in model.items() if name != "weights"}
    if "means" in of:
        return np.asarray(stats.norm.pdf(values, of["means"], np.sqrt(of["variances"])))
    parameters = of["shapes"], of["powers"], of["locations"], of["scales"]
    return np.asarray(stats.gengamma.pdf(values, *parameters))


def _thinned(frames: Floats) -> Floats:
    return frames[:: ceil(len(frames) / MAX_POINTS)]
