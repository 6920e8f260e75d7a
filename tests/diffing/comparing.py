"""Runs `perftui diff` on profiles made from text."""

import json
from dataclasses import replace
from unittest import mock

from tests.driving import run
from tests.profiles import make_profile


def named(profiles):
    """By path: a, b, c and so on. Each is a Profile or the text of one."""
    made = [make_profile(each) if isinstance(each, str) else each for each in profiles]
    return {
        path: replace(profile, recording=replace(profile.recording, path=path))
        for path, profile in zip("abcdefghijklmnop", made, strict=False)
    }


def loading(profiles):
    by_path = named(profiles)
    return mock.patch("perftui.app.commands.diff.load_profile", lambda path, *_: by_path[path])


def diff(profiles, flags="", files=None):
    """The exit code, standard output and standard error."""
    with loading(profiles):
        return run(f"diff {flags} {files or ' '.join(named(profiles))}")


def text(profiles, flags="", files=None):
    status, out, err = diff(profiles, flags, files)
    assert status == 0, err
    return out


def lines(profiles, flags=""):
    """The lines that are no comments, with single spaces."""
    return [" ".join(line.split()) for line in text(profiles, f"-q {flags}").splitlines() if line]


def cells(profiles, flags=""):
    return [
        [cell.strip() for cell in line.split("|")]
        for line in text(profiles, f"-q -t '|' {flags}").splitlines()
    ]


def rows(profiles, flags="", files=None):
    return json.loads(text(profiles, f"--json {flags}", files))["events"][0]["rows"]


def order(profiles, flags=""):
    return [row["symbol"] for row in rows(profiles, flags)]


def periods(profiles, flags=""):
    """For each row: its names, then its period in each file."""
    return sorted(
        (
            *(v for v in row.values() if isinstance(v, str)),
            *(s["period"] for s in (row["baseline"], *row["compared"])),
        )
        for row in rows(profiles, flags)
    )
