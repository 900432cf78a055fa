"""`voiceid models pull|add|list` and `voiceid rebuild`"""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option, confirm

from app.cli import options
from app.cli.local import open_services
from app.cli.output import counted, note, print_json, print_table, progress, say
from app.errors import AppError

if TYPE_CHECKING:
    from app.services.container import Services

OFFER = "campplus is far more accurate than the built-in engine. Download it from {} (28 MB)?"


def pull(
    name: Annotated[Literal["campplus"], Argument(metavar="NAME", help="campplus")],
    from_url: Annotated[
        str | None,
        Option(envvar="VOICEID_CAMPPLUS_URL", metavar="ADDRESS", help="A mirror of the file."),
    ] = None,
    ask: Annotated[
        bool, Option("--ask", help="Ask first, and remember a no. Without a terminal, do nothing.")
    ] = False,
) -> None:
    """Download campplus from its makers, check it and install it."""
    if ask and not (sys.stdin.isatty() and sys.stderr.isatty()):
        return
    from app.models.download import CAMPPLUS_SHA256, CAMPPLUS_URL, download

    url = from_url or CAMPPLUS_URL
    with open_services() as services, TemporaryDirectory() as folder:
        with suppress(AppError):  # a damaged model is fetched again
            services.registry.get(name)
            if not ask:
                say(f"{name}: already installed")
            return
        if ask and not _agrees(services, url):
            return
        checkpoint = Path(folder, name)
        with progress(f"Downloading {name}", in_bytes=True) as report:
            download(url, CAMPPLUS_SHA256, checkpoint, report)
        _install(services, name, checkpoint)


def _agrees(services: Services, url: str) -> bool:
    declined = services.settings.data_dir / "campplus-declined"
    if declined.exists() or services.settings.engine not in {None, "campplus"}:
        return False
    host = url.partition("//")[2].partition("/")[0].rpartition("@")[2]
    if confirm(OFFER.format(host), default=True, err=True):
        return True
    declined.touch()
    note("You will not be asked again.")
    return False


def add(
    name: Annotated[str, Argument(metavar="NAME", help="campplus, or a name of your own.")],
    file: Annotated[
        Path, Argument(metavar="FILE", help="The campplus checkpoint, or an ONNX embedder.")
    ],
    preset: Annotated[
        str | None, Option(metavar="NAME", help="The front end of wespeaker or 3d-speaker.")
    ] = None,
    bands: Annotated[int | None, Option(metavar="NUMBER", help="Mel bands, if not 80.")] = None,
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
        str | None, Option(metavar="AXES", help="frames-bands, the default, or bands-frames.")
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
    from app.models.frontend import PRESETS, FrontEnd

    if preset and preset.lower() not in PRESETS:
        raise BadParameter(f"Choose from: {', '.join(PRESETS)}.", param_hint="--preset")
    given: dict[str, Any] = {
        "bands": bands,
        "window": window,
        "sample_scale": sample_scale,
        "remove_mean": False if keep_mean else None,
        "layout": layout,
    }
    front_end = replace(
        PRESETS[preset.lower()] if preset else FrontEnd(),
        **{option: value for option, value in given.items() if value is not None},
    )
    with open_services() as services:
        _install(services, name.lower(), file, front_end=front_end, calibration_folder=calibrate)


def _install(services: Services, name: str, file: Path, **how: Any) -> None:
    with progress(f"Installing {name}") as report:
        services.models.install(name, file, report, **how)
    say(f"{name}: installed")
    if services.registry.default_name != name:
        note(f"Choose it with `--engine {name}`, or make it the default with VOICEID_ENGINE.")


def list_engines(as_json: options.AsJson = False) -> None:
    """List the engines, and say which is the default."""
    with open_services() as services:
        engines = services.models.engines()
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
