"""Starts the `voiceid` command.

Many projects have packages named `app` and `migrations`. So the wheel keeps ours inside this one,
where only the command's own process finds them.
"""

import sys
from pathlib import Path


def main() -> None:
    here = Path(__file__).parent
    is_checkout = not (here / "app").is_dir()
    sys.path.insert(0, str(here.parents[1] if is_checkout else here))
    from app.cli import main

    main()
