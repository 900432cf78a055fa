"""`voiceid models pull|add|list` and `voiceid rebuild`"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option, confirm

from app.cli import options
from app.cli.local import open_services
from app.cli.output import counted, note, print_json, print_table, progress, say
from app.errors import AppError

if TYPE_CHECKING:
    from app.models.download import Download
    from app.services.container import Services


def pull(
    names: Annotated[list[str], Argument(metavar="NAME...", help="campplus, segmentation")],
    from_url: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A mirror of one model's file. Or set VOICEID_NAME_URL."),
    ] = None,
    ask: Annotated[
        bool, Option("--ask", help="Ask first, and remember a no. Without a terminal, do nothing.")
    ] = False,
) -> None:
    """Download models from their makers, check them and install them."""
    if ask and not (sys.stdin.isatty() and sys.stderr.isatty()):
        return
    from app.models.catalogue import DOWNLOADS

    if not set(names) <= set(DOWNLOADS):
        raise BadParameter(f"Choose from: {', '.join(DOWNLOADS)}.", param_hint="NAME")
    if from_url and len(names) > 1:
        raise BadParameter("It is the address of one model.", param_hint="--from-url")
    with open_services() as services:
        missing = {}
        for name in names:
            mirror = from_url or os.environ.get(f"VOICEID_{name.upper()}_URL")
            if not services.models.is_usable(name):
                missing[name] = replace(DOWNLOADS[name], url=mirror or DOWNLOADS[name].url)
            elif not ask:
                say(f"{name}: already installed")
        failures = []
        for name, download in (_accepted(services, missing) if ask else missing).items():
            try:
                _install(services, name, download.fetch(name))
            except AppError as error:
                failures.append(error)
        if failures:
            raise AppError(failures[0].problem, " ".join(error.detail for error in failures))


def _accepted(services: Services, downloads: dict[str, Download]) -> dict[str, Download]:
    """Offer, in one question, the models that would be used and were never declined."""
    from app.models.catalogue import CATALOGUE

    folder, engine = services.settings.data_dir, services.settings.engine
    unused = set(services.registry.names()) - {engine} if engine else set()
    offered = {
        name: download
        for name, download in downloads.items()
        if name not in unused and not (folder / f"{name}-declined").exists()
    }
    for name, download in offered.items():
        host = download.url.partition("//")[2].partition("/")[0].rpartition("@")[2]
        note(f"{name} {CATALOGUE[name].benefit} ({download.megabytes} MB from {host}).")
    if not offered or confirm(f"Download {' and '.join(offered)}?", default=True, err=True):
        return offered
    for name in offered:
        (folder / f"{name}-declined").touch()
    note("You will not be asked again.")
    return {}


def add(
    name: Annotated[
        str, Argument(metavar="NAME", help="campplus, segmentation, or a name of your own.")
    ],
    file: Annotated[Path, Argument(metavar="FILE", help="That model's file, or an ONNX embedder.")],
    preset: Annotated[
        Literal["3d-speaker", "wespeaker", "nemo", "waveform"] | None,
        Option(case_sensitive=False, help="The front end, where the file does not show it."),
    ] = None,
    bands: Annotated[int | None, Option(metavar="NUMBER", help="Mel bands.")] = None,
    window: Annotated[
        str | None, Option(metavar="NAME", help="Kaldi's window, if not povey.")
    ] = None,
    sample_scale: Annotated[
        float | None, Option(metavar="NUMBER", help="Full scale, if not 1: 32768 for integers.")
    ] = None,
    keep_mean: Annotated[
        bool, Option("--keep-mean", help="Do not subtract each band's mean over time.")
    ] = False,
    layout: Annotated[
        str | None, Option(metavar="AXES", help="frames-bands or bands-frames.")
    ] = None,
    calibrate: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            exists=True,
            file_okay=False,
            help="Fit the stranger decision on these speakers, one subfolder each.",
        ),
    ] = None,
) -> None:
    """Install a model from a file."""
    given = {
        "preset": preset,
        "bands": bands,
        "window": window,
        "sample_scale": sample_scale,
        "remove_mean": False if keep_mean else None,
        "layout": layout,
    }
    chosen = {option: value for option, value in given.items() if value is not None}
    with open_services() as services:
        _install(
            services, name.lower(), file, front_end_options=chosen, calibration_folder=calibrate
        )


def _install(services: Services, name: str, source: Path | bytes, **how: Any) -> None:
    from app.models.catalogue import CATALOGUE

    with progress(f"Installing {name}") as report:
        services.models.install(name, source, report, **how)
    say(f"{name}: installed")
    others = services.models.engines_without_audio() - {name}
    if others and name in services.registry.names():
        note(
            f"Speakers whose audio was not kept must enroll again for {name}. Until then, search "
            f"them with {' or '.join(sorted(others))}: set VOICEID_ENGINE."
        )
    if name not in CATALOGUE:
        note(f"Its front end: {services.registry.models.load(name).front_end}")
    if name in services.registry.names() and name != services.registry.default_name:
        note(f"Choose it with `--engine {name}`, or make it the default with VOICEID_ENGINE.")


def list_engines(as_json: options.AsJson = False) -> None:
    """List the engines, and say which is the default."""
    with open_services() as services:
        engines = services.models.engines()
        if not services.registry.is_installed("segmentation"):
            note("For timelines that hear overlap, run `voiceid models pull segmentation`.")
    if as_json:
        return print_json(engines.model_dump())
    rows = [
        (
            engine.name,
            "yes" if engine.installed else f"no: `voiceid models pull {engine.name}`",
            "yes" if engine.default else None,
        )
        for engine in engines.items
    ]
    return print_table(["Engine", "Installed", "Default"], rows)


def rebuild(engine: options.Engine = None) -> None:
    """Build an engine's missing and stale voiceprints now."""
    with open_services() as services, progress("Building voiceprints") as report:
        count = services.models.rebuild(engine, report)
    say(f"Built {counted(count, 'voiceprint')}.")
