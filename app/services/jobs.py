"""Background jobs, on Huey's queues, which every process on the database shares.

Huey forgets a job once it has handed it out. So a job is only a hint that carries ids: what is
still to do stands in our own tables, and the periodic upkeep queues it again after a crash.
"""

import logging
import threading
from collections.abc import Callable
from typing import Any

from app.cores import Cores
from app.errors import AppError
from app.storage.database import Database

POLL_SECONDS = 0.2
PERIODIC, PERIOD_SECONDS = "periodic", 10
RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class JobQueue:
    """`handlers` has the function for each kind of job."""

    def __init__(self, database: Database, cores: Cores, name: str) -> None:
        self.handlers: dict[str, Callable[..., None]] = {}
        self.stopping = threading.Event()
        self._database = database
        self._cores = cores
        self._name = name
        self._lock = threading.RLock()
        self._threads: dict[str, threading.Thread] = {}
        self._task: Any = None

    def submit(self, *jobs: tuple[str, ...]) -> None:
        """Each is a kind and its arguments. One that is already waiting is not added again."""
        try:
            task = self._open()
            waiting = {pending.args for pending in task.huey.pending()}
            for job in jobs:
                if job not in waiting:
                    task(*job)
        except Exception:
            log.warning("a job could not be queued", exc_info=True)

    def start(self, threads: int = 1, *, periodic: bool = False) -> None:
        """Have this many workers until `close`, and with `periodic`, a scheduler."""
        with self._lock:
            for number in range(threads):
                self._keep(f"worker {number}", self._worker)
            if periodic:
                self._keep("scheduler", self._scheduler)

    def _keep(self, name: str, make: Callable[[], Any]) -> None:
        if name not in self._threads and not self.stopping.is_set():
            self._threads[name] = threading.Thread(target=self._loop, args=[make], daemon=True)
            self._threads[name].start()

    def close(self) -> None:
        self.stopping.set()
        for thread in list(self._threads.values()):
            thread.join()
        if self._task:
            self._task.huey.storage.close()

    def _open(self) -> Any:
        """Most commands queue nothing, and should not wait for Huey or its tables."""
        from huey import Huey
        from huey.serializer import JSONSerializer

        with self._lock:
            if not self._task:
                logging.getLogger("huey").setLevel(logging.CRITICAL)  # it logs every poll and job
                options = self._database.job_storage()
                with self._database.exclusive("jobs"):
                    huey = Huey(self._name, results=False, serializer=JSONSerializer(), **options)
                always = huey.periodic_task(lambda _: True, name=PERIODIC, expires=PERIOD_SECONDS)
                always(lambda: self._run(PERIODIC))
                self._task = huey.task(name="run")(self._run)
            return self._task

    def _worker(self) -> Any:
        from huey.consumer import Worker

        return Worker(self._open().huey, self.stopping, POLL_SECONDS, POLL_SECONDS, backoff=1)

    def _scheduler(self) -> Any:
        from huey.consumer import Scheduler

        scheduler = Scheduler(self._open().huey, self.stopping, PERIOD_SECONDS, periodic=True)
        scheduler.periodic_task_seconds = PERIOD_SECONDS
        return scheduler

    def _loop(self, make: Callable[[], Any]) -> None:
        process = None
        while not self.stopping.is_set():
            try:
                process = process or make()
                process.loop()
            except Exception:
                log.warning("the job queue cannot be opened", exc_info=True)
                self.stopping.wait(RETRY_SECONDS)

    def _run(self, kind: str, *arguments: str) -> None:
        try:
            with self._cores.occupy():
                self.handlers[kind](*arguments)
        except Exception as error:
            fields = {"job": kind, "code": isinstance(error, AppError) and error.problem.code}
            log.warning("job failed", exc_info=True, extra={"fields": fields})
