"""The plots of a report, as SVG."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.special import ndtri

from app.evaluation.metrics import Estimate
from app.evaluation.report import EngineReport, Report
from app.evaluation.style import COLOURS, INK, MUTED, WIDTH_INCHES, as_svg, colour, plot_style

DET_TICKS = (0.1, 0.5, 2, 5, 10, 20, 40, 60, 80)
DET_RANGE = (0.0005, 0.9)
FAMILIES = {"ggd": "Generalized gamma", "gmm": "Gaussian"}
LINE_STYLES = ("-", "--", ":")
MARKERS = "osD^v"
MAX_GROUPS = 48
MAX_BARS = 100
MAX_LABEL = 22
MAX_NUMBERED_ROWS = 16


def draw(report: Report, only: Collection[str] | None = None) -> dict[str, str]:
    """The plots that this report has data for, by name."""
    with plot_style():
        plots = _plots(report.engines)
        return {name: as_svg(plot()) for name, plot in plots if only is None or name in only}


def _plots(engines: Sequence[EngineReport]) -> Iterator[tuple[str, Callable[[], Figure]]]:
    yield "det", partial(_det, engines)
    yield "scores", partial(_distributions, engines)
    yield "speakers", partial(_rates, {e.name: e.rate_by_speaker for e in engines}, "Speaker")
    if engines[0].rate_by_word:
        yield "words", partial(_rates, {e.name: e.rate_by_word for e in engines}, "Training word")
    if pairs := _mixture_pairs(engines):
        yield "mixtures", partial(_mixtures, pairs)
    yield "confusion", partial(_confusions, engines)


def _det(engines: Sequence[EngineReport]) -> Figure:
    def deviate(rates: ArrayLike) -> np.ndarray:
        return np.asarray(ndtri(np.clip(rates, *DET_RANGE)))

    figure = Figure((WIDTH_INCHES, 5.4))
    axes = figure.subplots()
    low, high = deviate(DET_RANGE)
    axes.plot([low, high], [low, high], color=MUTED, linewidth=0.7, linestyle=":")
    for index, engine in enumerate(engines):
        far, mdr, eer = (engine.metrics[key] for key in ("far", "mdr", "eer"))
        if far and mdr and eer:
            axes.plot(
                deviate(engine.det.far),
                deviate(engine.det.mdr),
                LINE_STYLES[index // len(COLOURS) % len(LINE_STYLES)],
                color=colour(index),
                drawstyle="steps-pre",
                clip_on=False,
                label=f"{engine.name} (EER {eer.value:.1%})",
            )
            point = deviate(far.value), deviate(mdr.value)
            axes.plot(*point, "o", color=colour(index), markeredgecolor="white", clip_on=False)
    axes.plot([], [], "o", color=MUTED, label="Where verifying decides")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(deviate(np.divide(DET_TICKS, 100)), [f"{tick:g}" for tick in DET_TICKS])
    axes.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    axes.set(xlabel="Impostors accepted (FAR), %", ylabel="True speakers missed (MDR), %")
    axes.grid()
    axes.legend(loc="upper left", bbox_to_anchor=(1.04, 1))
    return figure


def _distributions(engines: Sequence[EngineReport]) -> Figure:
    figure, panels = _grid(len(engines), columns=2 if len(engines) in {2, 4} else 3, height=2.4)
    for axes, engine in zip(panels, engines, strict=True):
        scores = engine.scores
        kinds = (scores.impostors, "Impostors", MUTED), (scores.genuine, "True speakers", colour(0))
        for counts, label, shade in kinds:
            shares = np.divide(counts, max(sum(counts), 1))
            axes.stairs(shares, scores.edges, fill=True, alpha=0.55, color=shade, label=label)
        axes.set(title=engine.name, xlabel="Score", yticks=[])
        axes.spines.left.set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _rates(rates: Mapping[str, Mapping[str, float]], title: str) -> Figure:
    """Identification rates by engine and then by group."""
    groups, title = _hardest(list(rates.values()), title)
    label_inches = 0.07 * max(len(_short(group)) for group in groups)
    figure = Figure((WIDTH_INCHES, 3.5 + label_inches + 0.2 * (len(rates) // 4)))
    axes = figure.subplots()
    width = 0.8 / len(rates)
    for index, (engine, by_group) in enumerate(rates.items()):
        places = np.arange(len(groups)) - 0.4 + (index + 0.5) * width
        heights = [by_group[group] for group in groups]
        if len(groups) * len(rates) <= MAX_BARS and len(rates) <= len(COLOURS):
            axes.bar(places, heights, width, color=colour(index), label=engine)
        else:
            marker = MARKERS[index % len(MARKERS)]
            axes.plot(places, heights, marker, ms=4, c=colour(index), label=engine, clip_on=False)
            axes.grid(True, axis="x")
    _label_columns(axes, groups, room=110)
    axes.set(xlabel=title, xlim=(-0.6, len(groups) - 0.4))
    _rate_axis(axes, "Identification rate", top=1)
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def _mixture_pairs(engines: Sequence[EngineReport]) -> dict[str, list[EngineReport]]:
    """The feature sets that were tried with both families of density."""
    by_name = {engine.name: engine for engine in engines}
    return {
        features: [by_name[f"{family}:{features}"] for family in FAMILIES]
        for features in (name.partition(":")[2] for name in by_name)
        if all(f"{family}:{features}" in by_name for family in FAMILIES)
    }


def _mixtures(pairs: Mapping[str, list[EngineReport]]) -> Figure:
    figure, panels = _grid(2, columns=2, height=4)
    metrics = ("identification_rate", "Identification rate", 1), ("eer", "EER", None)
    for axes, (key, label, top) in zip(panels, metrics, strict=True):
        for index, family in enumerate(FAMILIES.values()):
            unknown = Estimate(value=0, low=0, high=0)
            found = [pair[index].metrics[key] or unknown for pair in pairs.values()]
            axes.bar(
                np.arange(len(pairs)) + 0.36 * (index - 0.5),
                [one.value for one in found],
                0.36,
                yerr=np.transpose([(one.value - one.low, one.high - one.value) for one in found]),
                error_kw={"ecolor": INK, "elinewidth": 0.9, "capsize": 2},
                color=colour(index),
                label=family,
            )
        _label_columns(axes, list(pairs), room=50)
        margin = max(0.6, 2 - len(pairs) / 2)  # or a lone pair of bars would fill the plot
        axes.set_xlim(-margin, len(pairs) - 1 + margin)
        _rate_axis(axes, label, top)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _confusions(engines: Sequence[EngineReport]) -> Figure:
    names, title = _hardest([engine.rate_by_speaker for engine in engines], "True speaker")
    numbered = len(names) <= MAX_NUMBERED_ROWS
    columns, height = (2, 4.4) if numbered else (1, 3 + len(names) / 8)
    figure, panels = _grid(len(engines), columns=columns, height=height)
    rows = {name: row for row, name in enumerate(names)}
    for axes, engine in zip(panels, engines, strict=True):
        counts = np.zeros((len(names), len(names) + 1), int)
        for cell in engine.confusions:
            if cell.speaker in rows:
                counts[rows[cell.speaker], rows.get(cell.first or "", -1)] += cell.count
        shares = counts / counts.sum(axis=1, keepdims=True)
        firsts = [*names, "(other)"] if counts[:, -1].any() else names
        # The root makes a rare mistake visible.
        shades = np.sqrt(shares[:, : len(firsts)])
        axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        for row, column in np.argwhere(counts).tolist() if numbered else ():
            ink = "white" if shares[row, column] > 0.35 else INK
            axes.text(column, row, counts[row, column], ha="center", va="center", c=ink, size=8)
        _label_columns(axes, firsts, room=40)
        axes.set_yticks(range(len(names)), [_short(name) for name in names])
        axes.tick_params(length=0, labelsize=9 if numbered else 8)
        axes.set(title=engine.name, xlabel="Ranked first", ylabel=title)
        axes.spines[:].set_visible(False)
    return figure


def _hardest(rates: Sequence[Mapping[str, float]], title: str) -> tuple[list[str], str]:
    """As many groups as a plot can label, in their own order, and a title that says so."""
    groups = list(rates[0])
    if len(groups) <= MAX_GROUPS:
        return groups, title
    kept = set(sorted(groups, key=lambda group: sum(one[group] for one in rates))[:MAX_GROUPS])
    title = f"{title} (the hardest {MAX_GROUPS} of {len(groups)})"
    return [group for group in groups if group in kept], title


def _grid(count: int, *, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = ceil(count / columns)
    figure = Figure((WIDTH_INCHES, height * rows + 0.3))
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _label_columns(axes: Axes, labels: Sequence[str], *, room: int) -> None:
    """Slanted or upright where they would need more than `room` characters side by side."""
    shown = [_short(label) for label in labels]
    axes.set_xticks(range(len(shown)), shown)
    if len(shown) * (max(map(len, shown)) + 1) > room:
        angle, edge = (35, "top") if len(shown) <= MAX_NUMBERED_ROWS + 1 else (90, "center")
        for label in axes.get_xticklabels():
            label.set(rotation=angle, rotation_mode="anchor", ha="right", va=edge)


def _short(label: str) -> str:
    """Names often differ only at the end."""
    return label if len(label) <= MAX_LABEL else f"{label[: MAX_LABEL - 8]}…{label[-7:]}"


def _rate_axis(axes: Axes, label: str, top: float | None) -> None:
    axes.set(ylabel=label, ylim=(0, top))
    axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.grid(axis="y")
