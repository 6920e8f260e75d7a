from dataclasses import replace

import numpy as np

from perftui.core.analysis import names
from perftui.core.analysis.inlining import with_inline_frames
from perftui.core.profile import FunctionKind
from perftui.core.progress import Phase
from tests.profiles import InliningBinary, make_profile


def profile_of(text):
    profile = make_profile(text)
    return replace(profile, binaries=[InliningBinary(b.name, b.ref) for b in profile.binaries])


def stacks_of(profile):
    def names(node):
        if node < 0:
            return []
        frame = profile.stacks.frame[node]
        assert profile.stacks.parent[node] < node
        name = profile.functions.name[profile.frames.function[frame]]
        return [*names(profile.stacks.parent[node]), name + "*" * profile.frames.inline_depth[frame]]

    return [";".join(names(node)) for node in profile.traces.stack]


def test_inlined_calls_follow_their_host_outermost_first():
    profile = with_inline_frames(profile_of("1 main+2;lib!work+1\n1 main+2;idle\n1 main+2\n1 main"))
    assert stacks_of(profile) == [
        "main;find*;get**;work;get*",
        "main;find*;get**;idle",
        "main;find*;get**",
        "main",
    ]
    assert len(profile.stacks) == 7


def test_numbers_are_kept_and_inlined_frames_point_to_their_host():
    before = profile_of("1 main+2;work+1")
    after = with_inline_frames(before)
    assert after.frames.function.tolist() == [0, 1, 2, 3, 3]
    assert after.frames.host.tolist() == [0, 1, 0, 0, 1]
    assert after.frames.address.tolist() == before.frames.address[after.frames.host].tolist()
    assert after.functions.kind.tolist() == [FunctionKind.NAMED] * 2 + [FunctionKind.INLINED] * 2


def test_inlined_functions_are_distinct_by_binary_and_linkage_name():
    functions = with_inline_frames(profile_of("1 a+1;b+1;b+3;lib!c+1")).functions
    assert sorted(zip(functions.linkage_name[3:], functions.binary[3:], strict=True)) == [
        ("get", 0),
        ("get", 1),
        ("get.overload", 0),
    ]


def test_a_return_address_stands_for_the_call_before_it():
    profile = profile_of("1 main+2;work+4")
    profile = replace(profile, frames=replace(profile.frames, is_return=np.array([True, False])))
    assert stacks_of(with_inline_frames(profile)) == ["main;get*;work"]


def test_nothing_to_add():
    for profile in profile_of("1 main"), profile_of("1 0x01+1"), with_inline_frames(profile_of("1 main+1")):
        assert with_inline_frames(profile) is profile


def test_each_frame_is_looked_up_once_with_progress(monkeypatch):
    monkeypatch.setattr(names, "_FRAMES_A_REPORT", 2)
    profile = profile_of("1 a+1;b+1;c+1;a+1\n1 b+1;lib!d+1")
    seen = []
    with_inline_frames(profile, lambda *step: seen.append(step))
    assert [binary.asked for binary in profile.binaries] == [3, 1]
    assert seen == [(Phase.RESORTING, done, 4) for done in (0, 1, 2)]
