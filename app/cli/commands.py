"""The command table. For a quick `--help`, commands import what is slow only when they run."""

from typing import Annotated

from typer import Exit, Option, Typer

from app.cli import (
    audit,
    child,
    collections,
    encrypt,
    enroll,
    evaluate,
    identify,
    inspect,
    keys,
    models,
    opt_outs,
    recordings,
    serve,
    speakers,
    timeline,
    transfer,
    verify,
    voices,
    worker,
    wyoming,
)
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
    table.command("serve-parent", hidden=True)(child.serve_parent)
    table.command("worker")(worker.worker)
    table.command("wyoming")(wyoming.wyoming)
    table.command("enroll")(enroll.enroll)
    table.command("identify")(identify.identify)
    table.command("verify")(verify.verify)
    table.command("timeline")(timeline.timeline)
    table.command("evaluate")(evaluate.evaluate)
    table.command("inspect")(inspect.inspect)
    table.command("rebuild")(models.rebuild)
    table.command("audit")(audit.audit)
    table.command("export")(transfer.export)
    table.command("import")(transfer.import_)
    table.command("encrypt")(encrypt.encrypt)

    group = _group(table, "speakers", "List, merge, export and delete speakers.")
    group.command("list")(speakers.list_speakers)
    group.command("delete")(speakers.delete)
    group.command("merge")(speakers.merge)
    group.command("export")(transfer.export_person)

    group = _group(table, "recordings", "Keep an archive of who spoke when.")
    group.command("add")(recordings.add)
    group.command("list")(recordings.list_recordings)
    group.command("show")(recordings.show)
    group.command("delete")(recordings.delete)

    group = _group(table, "voices", "Name the voices that are heard in recordings.")
    group.command("list")(voices.list_voices)
    group.command("name")(voices.name)
    group.command("unlink")(voices.unlink)
    group.command("delete")(voices.delete)

    group = _group(table, "opt-outs", "Keep people out who do not want to be enrolled.")
    group.command("add")(opt_outs.add)
    group.command("lift")(opt_outs.lift)

    group = _group(table, "collections", "Manage collections and their policies.")
    group.command("list")(collections.list_collections)
    group.command("create")(collections.create)
    group.command("set")(collections.set_policies)
    group.command("delete")(collections.delete)

    group = _group(table, "models", "Install and list models.")
    group.command("pull")(models.pull)
    group.command("add")(models.add)
    group.command("list")(models.list_engines)

    group = _group(table, "keys", "Create, list and revoke API keys.")
    group.command("create")(keys.create)
    group.command("list")(keys.list_keys)
    group.command("revoke")(keys.revoke)
    return table


def _group(table: Typer, name: str, summary: str) -> Typer:
    group = Typer(help=summary, no_args_is_help=True)
    table.add_typer(group, name=name)
    return group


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
