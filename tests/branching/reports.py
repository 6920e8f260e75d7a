"""Runs `perftui report --stdio` and picks its output apart."""

import re
import shlex

from tests.branching.simulate import DEMO, FOLDER
from tests.driving import output


def command(path, *flags):
    return shlex.join(["report", "-i", str(path), f"--binary-dir={FOLDER}", f"--binary-dir={DEMO}", *flags])


def report(path, *flags):
    return output(command(path, "--stdio", "-q", *flags))


def cells(text):
    """Of output written with `-t ,`."""
    rows = [line for line in text.splitlines() if re.match(r" *[\d.]+%", line)]
    return [[cell.strip() for cell in row.split(",")] for row in rows]


def table(path, *flags):
    return cells(report(path, "-t", ",", "-g", "none", *flags))


def tree_rows(text):
    """The figure and the text of each tree row."""
    return re.findall(r"--([\d.]+%)--(.*)", text)
