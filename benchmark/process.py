"""Runs a command once, from an empty cache, and measures its time and memory."""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

TIME_LIMIT = 120  # seconds
_POLL_INTERVAL = 0.1


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int


class Failed(Exception):
    """The command gave no result. The message is short enough for a table."""


class TooSlow(Failed):
    """The command was stopped at the time limit. `so_far` is a lower bound on what it needs."""

    def __init__(self, so_far: Measurement) -> None:
        super().__init__(f"over {TIME_LIMIT} s")
        self.so_far = so_far


class Process:
    """A command under GNU time, which keeps this large Python process out of the command's peak memory."""

    def __init__(self, command: Sequence[str], scratch: Path, stdin: int, stdout: int, stderr: int) -> None:
        self._usage = scratch / "usage"
        settings = {"XDG_CACHE_HOME": str(scratch), "DEBUGINFOD_URLS": "", "PERF_CONFIG": os.devnull}
        environment = os.environ | settings | {"TERM": "xterm-256color"}
        self.started = self._polled = time.perf_counter()
        self._peak_bytes = 0
        self._child = subprocess.Popen(
            ["time", "--quiet", "--format=%M", f"--output={self._usage}", *command],
            cwd=scratch,
            env={name: value for name, value in environment.items() if name not in ("COLUMNS", "LINES")},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )

    def wait_for_output(self, descriptor: int, seconds: float) -> bool:
        """Meanwhile it sums the memory of the command and its helpers; GNU time knows only the largest."""
        end = time.perf_counter() + seconds
        while (now := time.perf_counter()) < end:
            if now > self._polled + _POLL_INTERVAL:
                self._polled = now
                self._peak_bytes = max(self._peak_bytes, self._total("VmRSS"))
            if select.select([descriptor], [], [], min(_POLL_INTERVAL, end - now))[0]:
                return True
        return False

    def so_far(self) -> Measurement:
        """For a command that is still running."""
        return Measurement(time.perf_counter() - self.started, max(self._peak_bytes, self._total("VmHWM")))

    def finish(self) -> Measurement:
        if status := self._child.wait():
            raise Failed(f"exit {status}")
        seconds = time.perf_counter() - self.started
        return Measurement(seconds, max(self._peak_bytes, 1024 * int(self._usage.read_text())))

    def stop(self) -> None:
        if self._child.returncode is None:
            os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def _total(self, field: str) -> int:
        total = 0
        for pid in _descendants(self._child.pid):
            with suppress(OSError):  # it has just ended
                lines = Path(f"/proc/{pid}/status").read_bytes().splitlines()
                total += sum(1024 * int(line.split()[1]) for line in lines if line.startswith(field.encode()))
        return total


@contextmanager
def started(command: Sequence[str], stdin: int, stdout: int, stderr: int) -> Iterator[Process]:
    with tempfile.TemporaryDirectory(prefix="perftui-benchmark-") as scratch:
        process = Process(command, Path(scratch), stdin, stdout, stderr)
        try:
            yield process
        finally:
            process.stop()


def run_to_end(command: Sequence[str]) -> Measurement:
    """Its output is read and thrown away. A command that prints nothing has failed."""
    reading, writing = os.pipe()
    printed = 0
    with (
        open(reading, "rb", 0) as pipe,
        started(command, subprocess.DEVNULL, writing, subprocess.DEVNULL) as process,
    ):
        os.close(writing)
        while process.wait_for_output(reading, process.started + TIME_LIMIT - time.perf_counter()):
            if not (size := len(pipe.read(1 << 16))):
                measurement = process.finish()
                if not printed:
                    raise Failed("no output")
                return measurement
            printed += size
        raise TooSlow(process.so_far())


def _descendants(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):  # it has just ended
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, listing.read_text().split())
    return [*children, *[*_descendants(child) for child in children]]
