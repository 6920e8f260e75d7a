"""Compressed sections, MiniDebugInfo and compressed kernel modules."""

from contextlib import suppress
lazy import lzma
lazy import zlib
lazy from compression import zstd

from perftui.core.symbols.files import File, Memory, Source

LARGEST_IMAGE = 1 << 30
_LARGEST_SECTION = 1 << 34


def inflate(data: bytes, size: int) -> bytes:
    """At most `size` bytes of a zlib, gzip, xz or zstd stream. Empty if it is damaged."""
    if not 0 < size <= _LARGEST_SECTION:
        return b""
    if data.startswith(b"\xfd7zXZ"):
        with suppress(lzma.LZMAError):
            return lzma.LZMADecompressor(memlimit=LARGEST_IMAGE).decompress(data, size)
    elif data.startswith(b"\x28\xb5\x2f\xfd"):
        with suppress(zstd.ZstdError):
            return zstd.ZstdDecompressor().decompress(data, size)
    else:
        with suppress(zlib.error):
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, size)
    return b""


def unpacked(file: File) -> Source:
    """The file itself, or what it holds if it is compressed as a whole."""
    if file.read(0, 4).startswith((b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"\x1f\x8b")):
        return Memory(inflate(file.read(0, LARGEST_IMAGE), LARGEST_IMAGE))
    return file
