"""The demo's real recordings give the figures that perf gave for them."""

import pytest

from tests.branching.reports import cells, report, table
from tests.branching.simulate import DEMO, FOLDER

FIGURES = FOLDER / "perf_figures"
recordings = pytest.mark.parametrize("name", ["before", "after"])


@recordings
def test_children_self_and_samples_are_perfs(name):
    ours = table(DEMO / f"{name}.data", "-n", "-s", "comm,sym")
    assert sorted(ours) == sorted(cells((FIGURES / f"{name}.csv").read_text()))


@recordings
def test_stacks_are_perfs(name):
    text = report(DEMO / f"{name}.data", "--no-children", "-g", "folded,0,caller,count", "-s", "comm")
    ours = [line for line in text.splitlines() if line[:1].isdigit()]
    assert sorted(ours) == sorted((FIGURES / f"{name}.folded").read_text().splitlines())


def test_the_simulated_branches_belong_to_the_bundled_binary():
    assert table(DEMO / "simulated-branches.data", "-s", "sym")[0] == ["82.65%", "[.] find_hit"]
