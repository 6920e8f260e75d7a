"""Runs `perftui report --stdio` and picks its output apart."""

import io
import re
from contextlib import redirect_stdout

from perftui.app.cli import run
from tests.branching.simulate import DEMO, FOLDER


def report_flags(path, *flags):
    return ["-i", str(path), "--binary-dir", str(FOLDER), "--binary-dir", str(DEMO), *flags]


def report(path, *flags):
    with redirect_stdout(io.StringIO()) as output:
        assert run(["report", *report_flags(path, "--stdio", "-q", *flags)]) == 0
    return output.getvalue()


def cells(text):
    """Of output written with `-t ,`."""
    return [[cell.strip() for cell in line.split(",")] for line in text.splitlines() if line.strip()]


def table(path, *flags):
    return cells(report(path, "-t", ",", "-g", "none", *flags))


def tree_rows(text):
    """The figure and the text of each tree row."""
    return re.findall(r"--([\d.]+%)--(.*)", text)
