"""A stage of the loader on a thread of its own, so that it works on one batch while the next is decoded."""

from collections.abc import Callable
from queue import Queue
from threading import Thread
from typing import Self

_WAITING_JOBS = 2
JOBS_HELD = _WAITING_JOBS + 2  # with the one that runs and the one being submitted


class Worker:
    """Runs jobs in the order given. Leaving the `with` block waits for them, and raises what one raised.

    Unlike a ThreadPoolExecutor, it holds the caller back when jobs pile up, and never delays exit.
    """

    def __init__(self) -> None:
        self._jobs: Queue[Callable[[], None] | None] = Queue(_WAITING_JOBS)
        self._failure: Exception | None = None
        self._thread = Thread(target=self._run, name="loading", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._jobs.put(None)
        self._thread.join()
        if kind is None:
            self._raise_failure()

    def submit(self, job: Callable[[], None]) -> None:
        self._raise_failure()
        self._jobs.put(job)

    def _run(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except Exception as failure:  # noqa: BLE001 - raised again on the caller's thread
                self._failure = self._failure or failure

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure
