"""Drives a full-screen program in a pseudo-terminal, and times what it paints."""

import os
import re
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from benchmark.process import TIME_LIMIT, Failed, Measurement, Process, started

ROWS, COLUMNS = 50, 160
FIGURE = r"\d\.\d\d%"  # no progress bar has two decimals
QUIET_SECONDS = 1.0
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*\a?|[()].|.)")
_ALTERNATE_SCREEN = b"\x1b[?1049h"


class Terminal:
    def __init__(self, process: Process, descriptor: int) -> None:
        self.process = process
        self._descriptor = descriptor

    def press(self, keys: str) -> float:
        """Returns the time at which they were sent."""
        sent = time.perf_counter()
        os.write(self._descriptor, keys.encode())
        return sent

    def wait_for(self, pattern: str, seconds: float) -> bytes:
        """Reads until newly painted text matches, and returns what was read."""
        output, end = b"", time.perf_counter() + seconds
        while not re.search(pattern, _ESCAPE.sub("", output[-1 << 18 :].decode(errors="replace"))):
            if not self.process.wait_for_output(self._descriptor, end - time.perf_counter()):
                raise Failed("nothing painted")
            output += self._read()
        return output

    def settle(self) -> float:
        """Reads until the screen is quiet, and returns the time of the last paint."""
        first = last = time.perf_counter()
        while self.process.wait_for_output(self._descriptor, QUIET_SECONDS):
            self._read()
            if (last := time.perf_counter()) > first + 60:
                raise Failed("never settles")
        return last

    def wait_for_rows(self) -> Measurement:
        output = self.wait_for(FIGURE, TIME_LIMIT)
        measurement = self.process.so_far()
        if _ALTERNATE_SCREEN not in output:
            raise Failed("no screen")
        return measurement

    def _read(self) -> bytes:
        try:
            return os.read(self._descriptor, 1 << 16)
        except OSError:
            raise Failed("exited") from None


@contextmanager
def in_terminal(command: Sequence[str]) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    try:
        with started(command, theirs, theirs, theirs) as process:
            os.close(theirs)
            yield Terminal(process, ours)
    finally:
        os.close(ours)


def run_to_first_rows(command: Sequence[str]) -> Measurement:
    with in_terminal(command) as terminal:
        return terminal.wait_for_rows()
