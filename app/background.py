"""Runs long work on a thread, where it can be watched and cancelled."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread

from perftui.core.progress import Cancelled, Phase, Progress


class Job[T]:
    """Starts at once, so that a recording is already being read while Textual is imported."""

    def __init__(self, work: Callable[[Progress], T], *, must_tidy_up: bool = False) -> None:
        """The program waits on exit for a job that `must_tidy_up`, such as one that writes a file."""
        self.amounts: dict[Phase, tuple[int, int]] = {}  # done and total, in the order last reported
        self._is_cancelled = False
        self._future: Future[T] = Future()
        self._future.set_running_or_notify_cancel()
        Thread(target=self._run, args=(work,), daemon=not must_tidy_up).start()

    async def result(self) -> T:
        """Cancelling this wait cancels the work, at its next report of progress."""
        try:
            return await asyncio.wrap_future(self._future)
        except asyncio.CancelledError:
            self._is_cancelled = True
            raise

    def _run(self, work: Callable[[Progress], T]) -> None:
        try:
            self._future.set_result(work(self._report))
        except Exception as error:  # noqa: BLE001 (`result` raises it again)
            self._future.set_exception(error)

    def _report(self, phase: Phase, done: int, total: int) -> None:
        if self._is_cancelled:
            raise Cancelled
        self.amounts = {**{p: a for p, a in self.amounts.items() if p is not phase}, phase: (done, total)}
