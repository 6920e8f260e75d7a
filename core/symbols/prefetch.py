"""Asks questions early, so that their answers are ready when they are needed."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Semaphore, Thread

_THREADS = 4  # so that a large line table does not hold up the small ones


class Prefetcher:
    """Its threads never delay exit. A question that fails or is left over is asked again by whoever needs it."""

    def __init__(self) -> None:
        self._questions: deque[Callable[[], object]] = deque()
        self._spare_threads = Semaphore(_THREADS)

    def add(self, question: Callable[[], object]) -> None:
        self._questions.append(question)
        if self._spare_threads.acquire(blocking=False):
            Thread(target=self._ask, name="symbols", daemon=True).start()

    def _ask(self) -> None:
        while self._questions:
            with suppress(Exception):
                self._questions.popleft()()
        self._spare_threads.release()
