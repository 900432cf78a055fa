"""`voiceid keys create|list|revoke`"""

from typing import Annotated, Any

from typer import Argument, Option

from app.cli import options
from app.cli.local import open_services
from app.cli.output import note, print_json, print_table, say, timestamp
from app.services.keys.access import Role


def create(
    name: Annotated[str, Argument(metavar="NAME", help="What or whom the key is for.")],
    role: Annotated[Role, Option(help="Each role includes those before it.")] = Role.ADMIN,
    collection: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Confine the key to this collection; repeat the option."),
    ] = None,
    rate_limit: Annotated[
        int | None,
        Option(min=1, max=10**9, metavar="NUMBER", help="Requests a minute, in each process."),
    ] = None,
) -> None:
    """Create an API key and print it, this once."""
    with open_services() as services:
        key, token = services.keys.create(name, role, collection or (), rate_limit)
    note(f"Created the {role} key {key.id}. It is shown only now. Every request now needs a key.")
    say(token)


def list_keys(as_json: options.AsJson = False) -> None:
    """List the keys, without their secrets."""
    with open_services() as services:
        keys: list[dict[str, Any]] = [
            {
                "id": key.id,
                "name": key.name,
                "role": key.role,
                "collections": key.collections,
                "created_at": timestamp(key.created_at),
                "revoked_at": key.revoked_at and timestamp(key.revoked_at),
                "requests_per_minute": key.requests_per_minute,
            }
            for key in services.keys.list_all()
        ]
    if as_json:
        print_json(keys)
    elif keys:
        print_table(
            ["Id", "Name", "Role", "Collections", "Created", "Revoked", "Rate limit"],
            (
                [*(key | {"collections": ", ".join(key["collections"]) or "(all)"}).values()]
                for key in keys
            ),
        )
    else:
        note("There are no keys. `voiceid keys create NAME` makes one.")


def revoke(
    key_id: Annotated[str, Argument(metavar="ID", help="From `voiceid keys list`.")],
) -> None:
    """Revoke a key, on every replica at once."""
    with open_services() as services:
        services.keys.revoke(key_id)
    say(f"{key_id}: revoked")
