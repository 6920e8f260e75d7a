"""Keeps names from recordings and binaries from acting on a terminal."""

import os


def printable(text: str | bytes) -> str:
    """The text with control characters, and bytes that are not UTF-8, written as backslash escapes."""
    if isinstance(text, str) and text.isprintable():
        return text
    decoded = os.fsencode(text).decode(errors="backslashreplace")
    if decoded.isprintable():
        return decoded
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in decoded)
