"""Finds the instructions that a static x86-64 program executes, by single-stepping it."""

import ctypes
import os
import signal
from pathlib import Path

import numpy as np

PTRACE_TRACEME, PTRACE_PEEKUSER, PTRACE_SINGLESTEP = 0, 3, 9
PTRACE_PEEKTEXT, PTRACE_POKETEXT, PTRACE_POKEUSER, PTRACE_CONT = 1, 4, 6, 7
RIP = 16 * 8  # its offset in struct user
INT3 = 0xCC


def trace(program: Path, start: int, limit: int) -> np.ndarray:
    """The address of each instruction executed from the first visit to `start`, up to the exit or the limit."""
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long
    pid = os.fork()
    if pid == 0:
        try:
            if ptrace(PTRACE_TRACEME, 0, 0, 0) == 0:
                os.execve(program, [program], {})
        finally:
            os._exit(127)

    def stops() -> bool:
        return os.WIFSTOPPED(os.waitpid(pid, 0)[1])

    if not stops():
        raise OSError(f"cannot run {program} under ptrace")
    word = ptrace(PTRACE_PEEKTEXT, pid, start, 0)
    ptrace(PTRACE_POKETEXT, pid, start, word & ~0xFF | INT3)
    ptrace(PTRACE_CONT, pid, 0, 0)
    if not stops():
        raise OSError(f"{program} never reaches {start:#x}")
    ptrace(PTRACE_POKETEXT, pid, start, word)
    ptrace(PTRACE_POKEUSER, pid, RIP, start)
    addresses = []
    while len(addresses) < limit:
        addresses.append(ptrace(PTRACE_PEEKUSER, pid, RIP, 0))
        ptrace(PTRACE_SINGLESTEP, pid, 0, 0)
        if not stops():
            break
    else:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    return np.array(addresses, np.uint32)
