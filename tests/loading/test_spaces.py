"""Which address spaces the unwinder may take for one."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from perftui.core.arrays import spans
from perftui.core.machine._spaces import STEP, Spaces
from perftui.core.machine.memory import Action

DATA = 0  # the binary of every map of data
ADDRESSES = np.arange(16, dtype=np.uint64)


def spaces_of(steps):
    """A step is an action, a process (0 or 1), a start and a size. Each map of code has a binary of its own."""
    rows = [
        (start, start + size, 0, action, process, 1 - process, DATA if action is Action.MAP_DATA else 1 + n)
        for n, (action, process, start, size) in enumerate(steps)
    ]
    return Spaces(np.array(rows, STEP), 2)


def code_in(spaces, space):
    view = np.array([space], np.int32)
    tags, _ = spaces.locate(
        spans([len(ADDRESSES)]), view, view, ADDRESSES, np.zeros(len(ADDRESSES), np.uint8)
    )
    return np.maximum((tags >> 3) - 1, DATA).tolist()


@given(
    st.lists(
        st.tuples(st.sampled_from(Action), st.integers(0, 1), st.integers(0, 11), st.integers(0, 4)),
        min_size=1,
    )
)
def test_spaces_that_count_as_one_hold_the_same_code(steps):
    spaces = spaces_of(steps)
    for space, same in enumerate(spaces.same_code(np.arange(len(steps), dtype=np.int32))):
        assert code_in(spaces, same) == code_in(spaces, space)


def test_a_growing_heap_and_a_fork_make_no_new_space_until_data_replaces_code():
    heap = [(Action.MAP_DATA, 0, 4, size) for size in (2, 4, 3)]
    steps = [(Action.MAP, 0, 0, 4), *heap, (Action.FORK, 1, 0, 0), (Action.MAP_DATA, 1, 3, 2)]
    assert spaces_of(steps).same_code(np.arange(-1, 6, dtype=np.int32)).tolist() == [-1, 0, 0, 0, 0, 0, 5]
