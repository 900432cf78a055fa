"""The command table. For a quick `--help`, commands import what is slow only when they run."""

from typing import Annotated

from typer import Exit, Option, Typer

from app.cli import serve
from app.cli.output import say


def command_table() -> Typer:
    table = Typer(
        help="Tell who is speaking.",
        callback=_shared_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    table.command("serve")(serve.serve)
    return table


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"voiceid {version('voiceid')}")
        raise Exit


def _shared_options(
    _version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass
