import numpy as np
import pytest

from perftui.core.analysis import blocks as blocks_module
from perftui.core.analysis.blocks import basic_blocks
from perftui.core.analysis.ipc import function_ipc, time_instructions
from perftui.core.analysis.query import Query
from perftui.core.analysis.selection import select
from perftui.core.disasm import disassemble
from perftui.core.progress import Phase
from tests.annotating.programs import with_branches, with_code

F, G = 0x1000, 0x2000
FIFTEEN_NOPS = "90" * 15
NAN = np.nan


def recorded(*stacks, **options):
    text = "\n".join(["1 f;g"] * len(stacks))
    return with_branches(with_code(text, {"f": FIFTEEN_NOPS}), stacks, **options)


def run(start, end, cycles):
    """A call of f that runs from one offset to another."""
    return [(G, F + start, 1), (F + end, G, cycles)]


def blocks_of_f(profile, query=None):
    blocks = basic_blocks(profile, select(profile, query or Query()))
    return blocks.take(blocks.function == 0)


def table(blocks):
    starts = [
        start - F if known else None for start, known in zip(blocks.start, blocks.has_start, strict=True)
    ]
    columns = (starts, blocks.end - F, blocks.passes, blocks.cycles, blocks.min_cycles, blocks.max_cycles)
    return set(zip(*columns, strict=True))


def timing(*stacks):
    profile = recorded(*stacks)
    return time_instructions(blocks_of_f(profile), disassemble(profile.binaries[0].code(F, 15), F))


@pytest.mark.parametrize("samples_at_once", [1, 2, 1000])
def test_blocks_sum_their_passes(monkeypatch, samples_at_once):
    monkeypatch.setattr(blocks_module, "_SAMPLES_AT_ONCE", samples_at_once)
    profile = recorded(run(0, 4, 2), [], run(0, 4, 7) + run(2, 4, 1), run(0, 4, 2), [])
    assert table(blocks_of_f(profile)) == {(0, 4, 3, 11, 2, 7), (2, 4, 1, 1, 1, 1)}


@pytest.mark.parametrize(
    "stack",
    [[(F + 4, G, 3)], [(G, G + 1, 1), (F + 4, G, 3)], run(4, 4, 3), run(9, 4, 3)],
    ids=["oldest entry", "from another function", "starts at its end", "starts after its end"],
)
def test_blocks_without_a_known_start(stack):
    assert table(blocks_of_f(recorded(stack, [(G, F, 1)]))) == {(None, 4, 1, 3, 3, 3)}


def test_filtered_branches_give_no_starts():
    assert table(blocks_of_f(recorded(run(0, 4, 3), every_branch=False))) == {(None, 4, 1, 3, 3, 3)}


def test_entries_and_samples_without_cycles_are_skipped():
    profile = recorded(run(0, 4, 0) + run(5, 6, 2), run(7, 8, 5) + run(9, 10, 0))
    assert table(blocks_of_f(profile)) == {(5, 6, 1, 2, 2, 2)}


def test_only_selected_samples_count():
    profile = recorded(run(0, 4, 2), run(0, 4, 30))
    assert table(blocks_of_f(profile, Query(times=((0, 1_500_000),)))) == {(0, 4, 1, 2, 2, 2)}


def test_two_blocks_of_fifteen_instructions():
    result = timing([(G, F, 1), (F + 4, F + 9, 2), (F + 14, G, 3)])
    np.testing.assert_equal(result.ipc, [2.5] * 5 + [NAN] * 4 + [2.0] * 6)
    assert result.cycles.tolist() == [0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3]
    assert (result.average_ipc, result.coverage) == (2.2, 11 / 15)


def test_ipc_is_of_the_lowest_start_and_cycles_of_every_pass():
    result = timing(run(2, 3, 10), run(0, 3, 2), [(F + 3, G, 5)])
    np.testing.assert_equal(result.ipc[:5], [2, 2, 2, 2, NAN])
    assert (result.cycles[3], result.min_cycles[3], result.max_cycles[3]) == (17 // 3, 2, 10)
    assert result.average_ipc == 2


def test_a_nested_block_adds_nothing_and_an_overlapping_one_adds_the_rest():
    result = timing(run(4, 9, 2), run(5, 7, 100), run(2, 5, 4))
    np.testing.assert_equal(result.ipc[:11], [NAN, NAN, 1, 1, 3, 3, 3, 3, 3, 3, NAN])
    assert (result.average_ipc, result.coverage) == ((6 + 4) / (2 + 4), 8 / 15)


@pytest.mark.parametrize(("others", "average"), [([], 5), ([run(0, 1, 4), run(3, 5, 1)], (2 + 3) / (4 + 1))])
def test_a_block_through_a_jump_that_was_seen_taken_has_lost_entries(others, average):
    stacks = [run(0, 5, 1), *others]
    profile = with_branches(with_code("1 f;g\n" * len(stacks), {"f": "90 eb00 90 90 c3"}), stacks)
    assert function_ipc(profile, select(profile, Query()), np.array([0]))[0] == [average]


def test_function_ipc_follows_the_order_asked_for_and_reports_progress():
    profile = recorded([(G, F, 1), (F + 4, F + 9, 2), (F + 14, G, 3), (G + 8, F, 1)])
    calls = []
    ipc, coverage = function_ipc(
        profile, select(profile, Query()), np.array([1, 0]), lambda *c: calls.append(c)
    )
    np.testing.assert_equal([ipc, coverage], [[NAN, 2.2], [NAN, 11 / 15]])  # g has no code
    assert calls[-1] == (Phase.RESORTING, 2, 2)


def test_no_cycles_no_ipc():
    profile = recorded([(G, F, 0), (F + 4, G, 0)])
    assert np.isnan(function_ipc(profile, select(profile, Query()), np.array([0]))).all()
