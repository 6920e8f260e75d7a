"""Loads damaged copies of our own recordings. For a long run: `python -m tests.loading.fuzz 100000`."""

import random
import sys
import tempfile
from pathlib import Path

from perftui.core.errors import RecordingError
from tests.loading.reading import loaded, seen, varied

EDGES = [0, 1, 7, 8, 9, 71, 81, 0xFF, 0xFFFF, 2**31, 2**32 - 1, 2**61, 2**63, 2**64 - 640, 2**64 - 1]


def damaged(raw, chance):
    raw = bytearray(raw)
    for _ in range(chance.choice([1, 1, 2, 8])):
        size = chance.choice([1, 2, 4, 8])
        at = chance.randrange(chance.choice([len(raw) // 4, len(raw)])) // size * size
        value = chance.choice(
            [chance.choice(EDGES), chance.getrandbits(64), raw[at] ^ 1 << chance.randrange(8)]
        )
        raw[at : at + size] = (value % 256**size).to_bytes(size, chance.choice(["little", "big"]))
    return bytes(raw)


def recording(chance):
    data = varied(big_endian=chance.random() < 0.25)
    how = {"pipe": chance.random() < 0.4, "compressed": chance.choice([0, 0, 81, 83])}
    if how["compressed"] and chance.random() < 0.7:  # damage that the decompressor lets through
        data.records = [damaged(b"".join(data.records), chance)]
        return data.to_bytes(**how)
    return damaged(data.to_bytes(**how), chance)


def run(seeds, folder):
    """How many were refused. Anything but a Profile that holds together, or a RecordingError, is raised."""
    refused = 0
    for seed in seeds:
        try:
            profile = loaded(recording(random.Random(seed)), folder)
            assert all(row.stack and row.period >= 0 and row.comm.isprintable() for row in seen(profile))
            assert "".join([*profile.recording.header, *profile.recording.notices]).isprintable()
        except RecordingError as error:
            assert str(error).startswith(str(folder)) and str(error).isprintable()
            refused += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    return refused


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(run(range(*map(int, sys.argv[1:])), Path(scratch)), "refused")
