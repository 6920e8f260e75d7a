"""capstone, with types."""

from collections.abc import Callable, Iterator

import capstone

# Yields address, size, mnemonic and operands, and stops before the first bytes that it does not know.
type Decoder = Callable[[memoryview, int], Iterator[tuple[int, int, str, str]]]


def decoder(arch: int, mode: int, syntax: int | None = None) -> Decoder:
    """A decoder for one thread, from capstone's constants."""
    engine = capstone.Cs(arch, mode)  # type: ignore[no-untyped-call]
    if syntax is not None:
        engine.syntax = syntax
    return engine.disasm_lite
