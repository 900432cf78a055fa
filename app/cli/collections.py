"""`voiceid collections list|create|delete`"""

from typing import Annotated

from typer import Argument

from app.cli import options
from app.cli.connect import connect
from app.cli.output import confirm_erasing, counted, print_json, print_table, say

Name = Annotated[str, Argument(metavar="NAME", help="The collection.")]


def list_collections(
    as_json: options.AsJson = False, url: options.Url = None, key: options.Key = None
) -> None:
    """List the collections and their sizes."""
    with connect(url, key) as client:
        collections = client.collections()
    if as_json:
        print_json(collections)
    else:
        print_table(["Name", "Speakers"], ([one.name, one.speakers] for one in collections))


def create(name: Name, url: options.Url = None, key: options.Key = None) -> None:
    """Create an empty collection, unless it exists."""
    with connect(url, key) as client:
        collection = client.create_collection(name)
    say(f"{collection.name}: {counted(collection.speakers, 'speaker')}")


def delete(
    name: Name, yes: options.Yes = False, url: options.Url = None, key: options.Key = None
) -> None:
    """Erase a collection, with all its speakers."""
    with connect(url, key) as client:
        if not yes:
            size = counted(client.get_collection(name).speakers, "speaker")
            confirm_erasing(f"{name} and its {size}")
        client.delete_collection(name)
    say(f"{name}: deleted")
