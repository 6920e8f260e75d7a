"""How stacks and branch stacks are put together."""

import pytest

from perftui.core.profile import BranchFlag, Flaw, StackSource
from tests.loading.reading import LIBRARY, SHOP, branches, flaws, kernel, loaded, shop, stacks
from tests.writer import DEFERRED, HYPERVISOR, KERNEL, KERNEL_START, USER, Branch
from tests.writer.events import ANY_BRANCH, COUNTERS, HW_INDEX

K = KERNEL_START


@pytest.mark.parametrize(
    ("ip", "chain", "stack"),
    [
        (SHOP, [USER, SHOP, SHOP + 2], ["shop+0x0", "shop+0x2r"]),
        (SHOP, [SHOP, SHOP + 2], ["shop+0x0", "shop+0x2r"]),
        (SHOP, [], ["shop+0x0"]),
        (SHOP, [USER, SHOP + 1, SHOP + 2], ["shop+0x0", "shop+0x2r"]),
        (K, [KERNEL, K, K + 1, USER, SHOP, SHOP + 2], [kernel(0), kernel(1, "r"), "shop+0x0", "shop+0x2r"]),
        (SHOP, [KERNEL, K, K + 1, USER, SHOP + 1, SHOP + 2], ["shop+0x0", "shop+0x2r"]),
        (K, [USER, SHOP], [kernel(0), "shop+0x0"]),
        (K, [KERNEL, K, HYPERVISOR, SHOP], [kernel(0), "[unknown]+0x400000"]),
        (SHOP, [USER, SHOP, SHOP + 2, 2**64 - 7, SHOP], ["shop+0x0"]),
        (SHOP, [USER, SHOP, SHOP + 0x1000], ["shop+0x0", "shop+0x1000r"]),  # the call ends its map
    ],
)
def test_chains(tmp_path, ip, chain, stack):
    data = shop(chains=True)
    data.sample(ip, pid=7, chain=chain)
    assert stacks(loaded(data, tmp_path)) == [stack]


@pytest.mark.parametrize(("max_stack", "limit"), [(0, 127), (1000, 1000)])
def test_a_chain_at_the_kernels_limit_is_flawed(tmp_path, max_stack, limit):
    data = shop(chains=True, max_stack=max_stack)
    for depth in limit - 1, limit:
        data.sample(SHOP, pid=7, callers=[SHOP + 1] * (depth - 1))
    profile = loaded(data, tmp_path)
    assert ([len(stack) for stack in stacks(profile)], flaws(profile)) == (
        [limit - 1, limit],
        [0, Flaw.DEPTH_LIMIT],
    )


def test_options(tmp_path):
    data = shop(chains=True, branches=True)
    data.sample(SHOP, pid=7, callers=[SHOP + 1, SHOP + 2])
    data.sample(SHOP, pid=7, callers=[SHOP + 1])
    cut = loaded(data, tmp_path, max_stack=2)
    assert (stacks(cut), flaws(cut)) == ([["shop+0x0", "shop+0x1r"]] * 2, [Flaw.DEPTH_LIMIT, 0])
    flat = loaded(data, tmp_path, stacks=False, branches=False)
    assert (stacks(flat), flat.has_stacks, flat.branch_stacks) == ([["shop+0x0"]] * 2, False, None)


def test_deferred_chains(tmp_path):
    data = shop(chains=True)
    data.sample(K, pid=7, chain=[KERNEL, K, USER, DEFERRED, 41])
    data.sample(SHOP + 5, pid=7, chain=[USER, DEFERRED, 42])
    data.sample(K, pid=7, chain=[KERNEL, K, USER, DEFERRED, 43])
    data.sample(K, pid=7, tid=8, chain=[KERNEL, K, USER, DEFERRED, 41])
    data.deferred_chain(7, 42, [SHOP + 5, SHOP + 6, SHOP + 2])
    data.deferred_chain(7, 41, [SHOP + 1, SHOP + 2])
    assert stacks(loaded(data, tmp_path)) == [
        [kernel(0), "shop+0x1", "shop+0x2r"],
        ["shop+0x5", "shop+0x6r", "shop+0x2r"],
        [kernel(0)],
        [kernel(0)],
    ]


def test_lbr_call_stacks(tmp_path):
    data = shop(lbr=True)
    calls = [(SHOP + 0x20, LIBRARY), (SHOP + 0x30, SHOP + 0x18)]
    data.sample(LIBRARY + 4, pid=7, callers=[SHOP + 0x99], branches=calls)
    data.sample(K, pid=7, callers=[K + 1, LIBRARY + 4], branches=calls)
    data.sample(LIBRARY + 4, pid=7, callers=[SHOP + 0x99], branches=calls[:1])
    profile = loaded(data, tmp_path)
    assert stacks(profile) == [
        ["libc.so+0x5004", "shop+0x20", "shop+0x30"],
        [kernel(0), kernel(1, "r"), "libc.so+0x5000", "shop+0x20", "shop+0x30"],
        ["libc.so+0x5004", "shop+0x20"],
    ]
    assert (profile.events[0].stack_source, profile.branch_stacks) == (StackSource.LBR, None)


@pytest.mark.parametrize("finished", [True, False])
def test_dumps_are_unwound_below_the_kernels_frames(tmp_path, finished):
    data = shop(dwarf=True)
    for pc in SHOP + 1, SHOP + 2:
        data.sample(K, pid=7, callers=[K + 1], registers={7: 0x7000, 8: pc}, stack=bytes(64))
    data.sample(SHOP, pid=7, chain=[], registers={7: 0x7000, 8: SHOP + 1}, stack=bytes(64))
    data.sample(K, pid=7)
    data.sample(SHOP, pid=7, callers=[SHOP + 3], registers={8: SHOP})  # the recorder has unwound it
    profile = loaded(data.to_bytes(finished=finished), tmp_path)
    assert stacks(profile) == [
        [kernel(0), kernel(1, "r"), "shop+0x1"],
        [kernel(0), kernel(1, "r"), "shop+0x2"],
        ["shop+0x0"],
        [kernel(0)],
        ["shop+0x0", "shop+0x3r"],
    ]
    assert flaws(profile) == [Flaw.NO_UNWIND_RULE] * 3 + [0, 0]


@pytest.mark.parametrize("extras", [0, HW_INDEX | COUNTERS])
@pytest.mark.parametrize("big_endian", [False, True])
def test_branch_stacks(tmp_path, extras, big_endian):
    data = shop(big_endian=big_endian, branches=True, branch_filter=ANY_BRANCH | extras)
    entries = [
        Branch(K, SHOP, cycles=65535, abort=True),
        Branch(0, 0),
        Branch(SHOP, 0x99, mispredicted=None, type=9),
    ]
    data.sample(SHOP, pid=7, branches=entries)
    data.sample(SHOP, pid=7)
    profile = loaded(data, tmp_path)
    assert branches(profile) == [
        [
            (kernel(0), "shop+0x0", BranchFlag.PREDICTED | BranchFlag.ABORT, 65535, 0),
            ("shop+0x0", "[unknown]+0x99", 0, 0, 9),
        ],
        [],
    ]
    assert profile.events[0].has_every_branch
