import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from perftui.core._intern import Interner
from perftui.core.arrays import group, spans


@given(st.lists(st.tuples(st.integers(-1, 3), st.sampled_from([0, 1, 2**32, 2**64 - 1]))))
def test_pairs_are_numbered_in_order_of_first_appearance(pairs):
    interner = Interner()
    numbers = interner.intern(
        np.array([tag for tag, _ in pairs], np.int32), np.array([value for _, value in pairs], np.uint64)
    )
    distinct = list(dict.fromkeys(pairs))
    assert numbers.tolist() == [distinct.index(pair) for pair in pairs]
    assert list(zip(*interner.pairs(), strict=True)) == distinct


@given(st.lists(st.lists(st.integers(0, 2), max_size=6)))
def test_each_path_can_be_read_back_from_its_node(paths):
    interner = Interner()
    leaves = interner.intern_paths(spans([len(p) for p in paths]), np.array([*p for p in paths], np.int32))
    parents, items = interner.pairs()
    for path, node in zip(paths, leaves, strict=True):
        walked = []
        while node >= 0:
            walked.append(items[node])
            node = parents[node]
        assert walked == path


def test_groups_survive_the_table_growing():
    groups, first = group(np.arange(20_000) % 5_000, np.arange(20_000) // 10_000)
    assert groups.max() == 9_999
    assert first.tolist() == [*range(5_000), *range(10_000, 15_000)]
