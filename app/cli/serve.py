"""`voiceid serve`"""

from typing import Annotated

from typer import Option

from app.cli.local import load_settings


def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 for all.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="NUMBER")] = 8000,
    workers: Annotated[
        int, Option(min=1, metavar="NUMBER", help="Processes, which share the cores.")
    ] = 1,
) -> None:
    """Run the HTTP API and the web console."""
    settings = load_settings()
    from app.cli.server import run_server

    run_server(settings, host, port, workers)
