"""Writes the user's files: whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import BinaryIO

from perftui.core.errors import PerftuiError


def write_first_free(stem: str, lines: Iterable[str]) -> str:
    """Writes the lines to the first of `stem.0`, `stem.1`... that does not exist, and returns its path."""
    for number in count():
        path = f"{stem}.{number}"
        try:
            with _created(path, path) as file:
                file.writelines(f"{line}\n".encode() for line in lines)
        except FileExistsError:
            continue
        break
    return path


def replace_file(path: str, chunks: Iterable[bytes]) -> None:
    """Leaves whatever was at the path alone until the new file is complete."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:  # a pipe or a device, which must not be replaced
            stream.writelines(chunks)
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".perftui-{secrets.token_hex(8)}")
    with _created(draft, path) as file:
        file.writelines(chunks)
        file.close()
        os.replace(draft, target)


@contextmanager
def _created(path: str, shown_as: str) -> Iterator[BinaryIO]:
    """A new file, which is removed again if anything goes wrong."""
    try:
        file = open(path, "xb")  # noqa: SIM115 (closing can fail too, so it happens inside the next try)
        try:
            with file:
                yield file
        except BaseException:
            os.unlink(path)
            raise
    except FileExistsError:
        raise
    except OSError as error:
        raise PerftuiError(f"cannot write {shown_as}: {error.strerror}") from None
