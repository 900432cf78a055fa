"""Server processes of our own on 127.0.0.1: the product's, and the peers'."""

import os
import subprocess
import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile

import httpx2
import psutil

from app.features.frames import Floats
from tests.audio.media import wav
from tests.support import free_port

VOICEID = (sys.executable, "-m", "app.cli")
SERVE = (*VOICEID, "serve", "--port")


@dataclass(frozen=True)
class Server:
    http: httpx2.Client
    process: psutil.Process
    started: float  # by time.perf_counter

    def post(self, path: str, audio: Floats | Path, **fields: object) -> httpx2.Response:
        file = audio.open("rb") if isinstance(audio, Path) else BytesIO(wav(audio.clip(-1, 1)))
        with file:
            return self.http.post(path, data=fields, files={"audio": file}).raise_for_status()

    def processor_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def environment(settings: Mapping[str, object]) -> dict[str, str]:
    """Ours, with these as its only VOICEID_* variables."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("VOICEID_")}
    return others | {f"VOICEID_{name.upper()}": str(v) for name, v in settings.items() if v}


@contextmanager
def running(
    command: Sequence[object], settings: Mapping[str, object], cores: Collection[int] = ()
) -> Iterator[Server]:
    """The command is given a port as its last argument."""
    port = free_port()
    pinning = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    arguments = [*pinning, *map(str, command), str(port)]
    url = f"http://127.0.0.1:{port}"
    with httpx2.Client(base_url=url, timeout=None, trust_env=False) as http, TemporaryFile() as log:
        started = time.perf_counter()
        with subprocess.Popen(
            arguments, env=environment(settings), stdin=subprocess.DEVNULL, stderr=log
        ) as process:
            try:
                if not _comes_up(http, process):
                    log.seek(0)
                    sys.exit(f"The server did not start.\n{log.read().decode()}")
                yield Server(http, psutil.Process(process.pid), started)
            finally:
                process.terminate()


def _comes_up(http: httpx2.Client, process: subprocess.Popen[bytes]) -> bool:
    while process.poll() is None:
        with suppress(httpx2.TransportError):
            http.get("/health")
            return True
        time.sleep(0.02)
    return False
