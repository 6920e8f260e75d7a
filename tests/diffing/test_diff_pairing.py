from dataclasses import replace

import pytest

from perftui.core.analysis.diff.event_pairs import pair_events
from perftui.core.analysis.diff.stems import function_stem
from perftui.core.analysis.inlining import with_inline_frames
from perftui.core.binary import REUSED_SUFFIX, BinaryKind, Problem
from perftui.core.profile import Event
from tests.diffing.comparing import diff, periods, text
from tests.profiles import InliningBinary, make_profile


def with_linkage(profile_text, *names):
    """Gives each function a shown name and a linkage name."""
    profile = make_profile(profile_text)
    shown, linkage = zip(*names, strict=True)
    return replace(profile, functions=replace(profile.functions, name=shown, linkage_name=linkage))


def with_refs(profile_text, **fields):
    profile = make_profile(profile_text)
    for binary in profile.binaries:
        binary.ref = replace(binary.ref, **fields)
    return profile


def with_events(*events):
    profile = make_profile("\n".join(f"1 @{n} f" for n in range(len(events))), events=["x"] * len(events))
    return replace(profile, events=[Event(*event, leader=n) for n, event in enumerate(events)])


@pytest.mark.parametrize(
    "suffix",
    [
        ".isra.31",
        ".constprop.0",
        ".part.1",
        ".llvm.123",
        ".cold",
        ".cold.2",
        ".isra.0.cold",
        "@@GLIBC_2.17",
        REUSED_SUFFIX,
    ],
)
def test_a_suffix_does_not_split_a_function(suffix):
    assert periods(["1 f", f"10 f{suffix}\n100 f"]) == [("app", "f", 1, 110)]


@pytest.mark.parametrize("pair", [("sort.part", "sort"), ("main.f.func1.2", "main.f.func1"), ("f@plt", "f")])
def test_other_names_with_a_suffix_stay_apart(pair):
    assert len(periods([f"1 {name}" for name in pair])) == 2


def test_overloads_stay_apart_and_their_clones_do_not():
    before = with_linkage("1 a\n10 b", ("f", "_Z1fi"), ("f", "_Z1fd"))
    after = with_linkage("100 a\n1000 b", ("f", "_Z1fd.isra.3"), ("f", "_Z1fi"))
    assert periods([before, after]) == [("app", "f", 1, 1000), ("app", "f", 10, 100)]


def test_rust_hashes_do_not_split_a_function():
    linkages = "_ZN1a1f17h0123456789abcdefE", "_ZN1a1f17hfedcba9876543210E.llvm.7", "_RNvCs1234_1a1f"
    assert periods([with_linkage("1 x", ("a::f", name)) for name in linkages]) == [("app", "a::f", 1, 1, 1)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("libc-2.17.so", "libc.so.6"),
        ("app-v1", "app-v2"),
        ("ld-2.17.so", "ld-linux-x86-64.so.2"),
        ("libpython3.11.so.1.0", "libpython3.12.so.1.0"),
        ("bench-0123456789abcdef", "bench-fedcba9876543210"),
        ("old", "new"),
    ],
)
def test_builds_of_one_binary_pair(old, new):
    profiles = [f"1 {old}!f", f"10 {new}!f"]
    assert periods(profiles) == [(old, "f", 1, 10)]
    assert f"# Paired: {old} = {new}" in text(profiles)


@pytest.mark.parametrize(
    ("names", "fields", "common"),
    [
        (("[kernel.kallsyms]", "[kernel.vmlinux]"), {"kind": BinaryKind.KERNEL}, "[kernel.kallsyms]"),
        (("[JIT] tid 7", "[JIT] tid 9"), {"kind": BinaryKind.JIT}, "[JIT]"),
        (("libx.so", "liby.so"), {"build_id": b"\1\2"}, "libx.so"),
    ],
)
def test_binaries_pair_by_what_they_are(names, fields, common):
    before, after = (with_refs("1 f", **fields) for _ in names)
    before.binaries[0].name, after.binaries[0].name = names
    assert periods([before, after]) == [(common, "f", 1, 1)]


def test_different_libraries_and_programs_stay_apart():
    assert len(periods(["1 liba.so!init", "1 libb.so!init"])) == 2
    assert len(periods(["1 gzip!main\n1 gzip!deflate", "1 xz!main\n1 xz!lzma"])) == 4


def test_two_versions_in_one_recording_stay_apart():
    profiles = ["1 libz.so.1!f\n10 libz.so.2!f", "100 libz.so.2!f\n1000 libz.so.3!f"]
    assert periods(profiles) == [("libz.so.1", "f", 1, 1000), ("libz.so.2", "f", 10, 100)]


def test_unresolved_code_is_one_row_for_each_shared_object():
    assert periods(["1 0x10\n10 0x20\n5 z.so!0x10", "100 0x30"]) == [
        ("app", "[unresolved]", 11, 100),
        ("z.so", "[unresolved]", 5, 0),
    ]


def test_instructions_pair_by_name_and_offset():
    profiles = ["1 f+4\n10 g+4\n7 f.cold+4", "100 g+4\n1000 f.isra.0+4\n5 f+8"]
    assert periods(profiles, "-s symbol,symoff") == [
        ("f", "f+0x4", 1, 1000),
        ("f", "f+0x8", 0, 5),
        ("f", "f.cold+0x4", 7, 0),
        ("g", "g+0x4", 10, 100),
    ]


@pytest.mark.parametrize(
    "flags", ["-d app-v1", "-d app-v2", "-S f.isra.0", "-C app-v2", "--focus f", "--hide g"]
)
def test_a_filter_holds_for_every_name_of_a_thing(flags):
    profiles = ["1 app-v1/1: app-v1!f\n5 z/2: z.so!g", "10 app-v2/1: app-v2!f.part.0\n5 z/2: z.so!g"]
    assert periods(profiles, flags) == [("app-v1", "f", 1, 10)]


def test_merging_a_shared_object_holds_for_every_name_of_it():
    profiles = ["1 f;libc-2.17.so!g", "10 f;libc.so.6!g"]
    assert periods(profiles, "--merge-dso libc.so.6") == [("app", "f", 1, 10)]


@pytest.mark.parametrize(
    ("before", "after", "pairs"),
    [
        ([("cycles:P", 0, 0)], [("instructions", 0, 1), ("cycles:ppp", 0, 0)], [(0, 1)]),
        (
            [("cycles:u", 0, 0), ("cycles:k", 0, 0)],
            [("cycles:kp", 0, 0), ("cycles:up", 0, 0)],
            [(0, 1), (1, 0)],
        ),
        ([("cpu-cycles", 0, 0)], [("cycles", 0, 0)], [(0, 0)]),
        (
            [("cycles", 0, 0)],
            [("cpu_atom/cycles/P", 0, 8 << 32), ("cpu_core/cycles/P", 0, 4 << 32)],
            [(0, 1)],
        ),
        ([("cpu-clock", 1, 0)], [("task-clock", 1, 1)], [(0, 0)]),
        ([("sched:wait", 2, 300)], [("irq:entry", 2, 300), ("sched:wait", 2, 310)], [(0, 1)]),
    ],
)
def test_events_pair(before, after, pairs):
    assert pair_events([with_events(*before), with_events(*after)]) == pairs


@pytest.mark.parametrize("other", [("cpu-clock", 1, 0), ("cycles:k", 0, 0)])
def test_no_comparable_event_lists_the_events_of_each(other):
    status, _, err = diff([with_events(("cycles:u", 0, 0), ("instructions", 0, 1)), with_events(other)])
    assert status == 2
    assert f"a has cycles:u, instructions; b has {other[0]}" in err


def test_inlined_frames_are_compared_only_where_both_sides_have_them():
    plain = make_profile("10 main+1;work")
    inlining = with_inline_frames(replace(plain, binaries=[InliningBinary("app", plain.binaries[0].ref)]))
    assert text([plain, inlining], "-g") == text([plain, plain], "-g")
    assert "get (inlined)" in text([inlining, inlining], "-g")


@pytest.mark.parametrize(
    ("old", "new", "pairs"),
    [
        ("long J$$Lambda$3/0x00007fb168001800.get()", "long J$$Lambda$3/0x00007ff020001800.get()", True),
        ("long J$$Lambda$3/0x00007fb168001800.get()", "long J$$Lambda$4/0x00007fb168001a00.get()", False),
        ("JS:*'sum /a/my app/j.js:1:15", "JS:^sum file:///b/j.js:3:15", True),
        ("JS:o*sum /a/j.js:1:15", "JS:o+sum /a/j.js:1:15", True),
        ("JS:*open /a/j.js:1:15", "JS:*pen /a/j.js:1:15", False),
        ("JS:* /a/j.js:1:15", "JS:* /a/j.js:9:15", False),
        ("JS:*run /a/cart/index.js:1:1", "JS:*run /a/shop/index.js:1:1", False),
        ("JS:*run /a/node_modules/x/util.js:1:1", "JS:*run /b/node_modules/x/util.js:2:1", True),
        ("JS:*run /a/node_modules/x/util.js:1:1", "JS:*run /a/node_modules/y/util.js:1:1", False),
        ("JS:^read node:fs:1:1", "JS:^read node:internal/fs:1:1", False),
        ("py::Cart.add:/one/shop.py", "py::Cart.add:/two/shop.py", True),
        ("py::load:/usr/lib/python3.14/json/tool.py", "py::load:/env/lib/python3.15/json/tool.py", True),
        ("py::load:/x/site-packages/a/io.py", "py::load:/x/site-packages/b/io.py", False),
    ],
)
def test_jit_code_pairs_without_its_address_tier_line_and_checkout(old, new, pairs):
    assert (function_stem(old) == function_stem(new)) == pairs
    assert function_stem(function_stem(old)) == function_stem(old)


def test_a_binary_that_one_side_cannot_name_is_compared_as_a_whole():
    refused = make_profile("10 x900 0x10\n10 x100 0x20\n10 z.so!f")
    refused.binaries[0].problem = Problem("changed since the recording", (), "")
    profiles = [refused, "10 x900 hot\n10 x100 cold\n10 z.so!f"]
    assert periods(profiles) == [("app", "[unresolved]", 10_000, 10_000), ("z.so", "f", 10, 10)]
    status, out, _ = diff(profiles, "--fail-above 5")
    assert status == 0
    assert "# Health of a: 99.9% unresolved" in out
    assert "# Compared as a whole: app, for which a lacks symbols" in out
