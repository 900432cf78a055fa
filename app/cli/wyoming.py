"""`voiceid wyoming`"""

from typing import Annotated

from typer import BadParameter, Option

import voiceid
from app.cli import options
from app.cli.output import note


def wyoming(
    upstream: Annotated[
        str, Option(metavar="URI", help="The speech-to-text server: tcp://HOST:10300.")
    ],
    listen: Annotated[
        str, Option(metavar="URI", help="Anyone who reaches this can send commands.")
    ] = "tcp://127.0.0.1:10301",
    template: Annotated[
        str, Option(metavar="TEXT", help="The transcript of a known speaker: '{name}: {text}'.")
    ] = "{text}",
    known_only: Annotated[
        bool, Option("--known-only", help="Let only recognised speakers' commands through.")
    ] = False,
    webhook: Annotated[
        str | None, Option(metavar="URL", help="Gets the name and text, before Home Assistant.")
    ] = None,
    enroll: Annotated[
        str | None, Option(metavar="NAME", help="Enroll this person from the next commands.")
    ] = None,
    consent: options.Consent = None,
    timeout: Annotated[
        float, Option(min=0.01, metavar="SECONDS", help="The longest wait for a name.")
    ] = 2,
    max_false_match_rate: options.MaxFalseMatchRate = None,
    collection: options.Collection = None,
    url: Annotated[
        str, Option(envvar="VOICEID_URL", metavar="ADDRESS", help="The voiceid server.")
    ] = "http://127.0.0.1:8000",
    key: options.Key = None,
) -> None:
    """Tell Home Assistant who gave each voice command."""
    import asyncio
    from functools import partial

    from wyoming.client import AsyncClient
    from wyoming.server import AsyncServer

    from app.adapters.wyoming.enrolling import Enrolling
    from app.adapters.wyoming.proxy import Connection, Proxy
    from app.adapters.wyoming.template import Template

    try:
        AsyncClient.from_uri(upstream)
        server = AsyncServer.from_uri(listen)
    except ValueError:
        raise BadParameter("--listen and --upstream look like tcp://HOST:PORT.") from None
    if webhook and not webhook.startswith(("http://", "https://")):
        raise BadParameter("It starts with http:// or https://.", param_hint="--webhook")
    client = voiceid.AsyncClient(url, key, collection=collection or "default", retry_seconds=0)
    proxy = Proxy(
        upstream,
        client,
        note,
        Template(template),
        known_only,
        webhook,
        max_false_match_rate,
        timeout,
        Enrolling(client, enroll, consent, note) if enroll else None,
    )
    note(f"Listening on {listen}." + (f" {enroll}, say a command." if enroll else ""))
    asyncio.run(server.run(partial(Connection, proxy)))
