"""Time everything that a user can call, beside the peers, and write docs/performance.md.

Run it with `make bench`, which installs the peers.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import (
    classic,
    commands,
    endurance,
    engines,
    galleries,
    interfaces,
    live,
    peers,
    timelines,
)
from benchmarks.speed.table import Results
from benchmarks.speed.workbench import Workbench

PAGE = Path(__file__).resolve().parents[2] / "docs/performance.md"
SAVED = Path(sys.prefix, "results.json")
PARTS = {
    "embedding": peers.embedding,
    "http": peers.http,
    "endurance": endurance.measure,
    "timelines": timelines.measure,
    "sqlite": galleries.sqlite,
    "postgresql": galleries.postgresql,
    "classic": classic.measure,
    "formats": engines.formats,
    "live": live.measure,
    "interfaces": interfaces.measure,
    "commands": commands.each_command,
    "transfer": commands.transfer,
    "features": engines.features,
    "engines": engines.each_engine,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("public", type=Path, help="the folder that holds speech/, models/, tools/")
    parser.add_argument("--parts", nargs="+", choices=PARTS, help="keep the others' last results")
    given = parser.parse_args()
    if not (given.public / peers.SCRIPT).exists():
        parser.error(f"{given.public} has no {peers.SCRIPT}. Name the folder with DATA=FOLDER.")
    resuming = given.parts and SAVED.exists()
    results = Results.model_validate_json(SAVED.read_text()) if resuming else Results()
    with TemporaryDirectory(prefix="voiceid-bench-") as scratch:
        bench = Workbench(given.public.resolve(), Path(scratch))
        for part in given.parts or PARTS:
            started, results.parts[part] = time.perf_counter(), []
            for row in PARTS[part](bench):
                print(*filter(None, row.cells()), sep="  |  ", flush=True)
                results.parts[part].append(row)
                SAVED.write_text(results.model_dump_json())
                results.publish(PAGE, PARTS)
            print(f"The part {part} took {time.perf_counter() - started:.0f} s.\n", flush=True)


if __name__ == "__main__":
    main()
