"""Where the user wants binaries to be looked for."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SearchOptions:
    symfs: str = ""  # a folder that stands for the root of the recorded machine
    vmlinux: str = ""
    kallsyms: str = ""
    binary_dirs: tuple[str, ...] = ()  # searched at any depth, by build-id
    debuginfod_urls: tuple[str, ...] = ()  # no server is asked unless it is listed here
    force: bool = False  # trusts JIT maps and dumps, whatever their owner and date
