"""`voiceid inspect`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli.local import load_settings
from app.cli.output import note, say
from app.cli.plotting import can_plot


def inspect(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="A recording.")],
    engine: Annotated[
        str | None,
        Option(metavar="NAME", help="An engine, or a variation such as vq:mfcc,codewords=32."),
    ] = None,
    out: Annotated[
        Path, Option(file_okay=False, metavar="FOLDER", help="For the arrays and the plots.")
    ] = Path("inspection"),
) -> None:
    """Save and plot a recording's speech, features and fitted model."""
    settings = load_settings()
    from app.evaluation import inspection
    from app.evaluation.evaluate import load_engines
    from app.evaluation.loader import read_recording
    from app.services.intake import audio_limits

    (recognizer,) = load_engines(settings, [engine] if engine else [])
    found = inspection.inspect(recognizer.engine, read_recording(file, audio_limits(settings)))
    out.mkdir(parents=True, exist_ok=True)
    found.save(out)
    shapes = (f"{name} {'×'.join(map(str, array.shape))}" for name, array in found.model.items())
    say(f"Engine:   {found.engine}")
    say(f"Speech:   {found.recording.speech_seconds:.2f} s of {found.recording.seconds:.2f} s")
    say(f"Features: {found.features.shape[0]} frames of {found.features.shape[1]}")
    say(f"Model:    {', '.join(shapes)}")
    if can_plot():
        from app.evaluation.inspection_plots import save_plots

        save_plots(found, out)
    note(f"Wrote them to {out}.")
