from dataclasses import replace

import numpy as np
import pytest

from perftui.core.analysis.health import assess
from perftui.core.binary import Problem, Section
from perftui.core.profile import Flaw, StackSource
from perftui.core.unwind.frame_pointers import lack_frame_pointer
from perftui.core.view.health import health_details, health_line
from tests.profiles import make_profile
from tests.unwinding.builders import binary_with, eh_frame

PROLOGUE = "41 0e10 8602 43 0d06"  # the frame pointer is set from offset 4


def with_flaws(profile, *flaws):
    return replace(profile, traces=replace(profile.traces, flaws=np.array(flaws, np.uint8)))


def with_recording(profile, **facts):
    return replace(profile, recording=replace(profile.recording, **facts))


def test_a_sound_profile():
    health = assess(make_profile("1 main;work"), [0])
    assert health_line(health) == "Health: no sample is unresolved, lost or cut short"
    assert health.binaries == []


def test_stacks_that_were_not_read_are_not_called_whole():
    profile = make_profile("1 main;work")
    events = [replace(profile.events[0], stack_source=StackSource.DWARF)]
    health = assess(replace(profile, has_stacks=False, events=events), [0])
    assert health_line(health) == "Health: no sample is unresolved or lost"


def test_unresolved_counts_the_samples_of_the_events_asked_for():
    profile = make_profile("100 x3 main\n1 main;lib!0x10\n1 x9 @1 0x20", events=("a", "b"))
    assert health_line(assess(profile, [0])) == "Health: 25.0% unresolved"
    assert health_line(assess(profile, [1])) == "Health: 100% unresolved"
    assert [(b.name, b.unresolved) for b in assess(profile, [0, 1]).binaries] == [("app", 9), ("lib", 1)]


def test_losses_that_name_no_event_are_shared_out():
    profile = with_recording(make_profile("1 x30 main\n1 x10 @1 main", events=("a", "b")), lost_samples=13)
    profile = replace(profile, events=[profile.events[0], replace(profile.events[1], lost_samples=9)])
    assert [assess(profile, events).lost for events in ([0], [1], [0, 1])] == [3, 10, 13]
    assert health_line(assess(profile, [1])) == "Health: 50.0% lost"


def test_cut_stacks_count_once_and_name_the_binary_where_unwinding_stopped():
    profile = make_profile("1 x100 a\n1 x10 b\n1 lib!c;d\n1 x1000 e")
    both = Flaw.DUMP_ENDED | Flaw.DEPTH_LIMIT
    health = assess(with_flaws(profile, Flaw.DUMP_ENDED, both, Flaw.NO_UNWIND_RULE, 0), [0])
    assert health.cut_short == 111
    assert health.cut_by == {Flaw.DUMP_ENDED: 110, Flaw.DEPTH_LIMIT: 10, Flaw.NO_UNWIND_RULE: 1}
    page = "\n".join(health_details(health))
    assert "lib: <0.1% cut short here" in page
    assert "--call-graph dwarf,65528" in page
    assert "perf_event_max_stack" in page


@pytest.mark.parametrize(
    ("source", "callerless"), [(StackSource.FRAME_POINTERS, 110), (StackSource.DWARF, 0)]
)
def test_the_innermost_user_frame_decides_whether_a_caller_is_missing(source, callerless):
    profile = make_profile("""
        1 main+1;work+4
        1 x10 main+9;work+1
        1 x100 main+9;work;[kernel.kallsyms]!entry;[kernel.kallsyms]!read
        1 x1000 [kernel.kallsyms]!idle
    """)
    section = Section(0, eh_frame(dict.fromkeys(profile.functions.start.tolist(), PROLOGUE)))
    for binary in profile.binaries:
        binary.section = {".eh_frame": section}.get
    profile = replace(profile, events=[replace(profile.events[0], stack_source=source)])
    assert assess(profile, [0]).callerless == callerless


@pytest.mark.parametrize(
    ("arch", "program", "lacks"),
    [
        pytest.param("x86_64", "0e10 8602", True, id="rbp saved, but used for data"),
        pytest.param("x86_64", "1006027600 0f03767806", False, id="realigned"),
        pytest.param("x86_64", "0710", False, id="outermost"),
        pytest.param("aarch64", "", True, id="leaf"),
        pytest.param("aarch64", "0e10 9d02 9e01", False, id="frame record"),
    ],
)
def test_frame_pointers(arch, program, lacks):
    binary = binary_with(eh_frame=eh_frame({0x1000: program}, arch))
    assert lack_frame_pointer(binary, arch, np.array([0x1000, 0x5000], np.uint64)).tolist() == [lacks, False]


def test_a_32_bit_program_is_not_judged_by_64_bit_registers():
    binary = binary_with(eh_frame=eh_frame({0x1000: "0e08 8502 0d05"}, "i386"))
    assert not lack_frame_pointer(binary, "x86_64", np.array([0x1000], np.uint64)).any()


def test_details_say_why_where_and_how():
    profile = with_recording(make_profile("1 lib!0x10;main"), throttles=2, notices=["The file is cut."])
    profile.binaries[0].problem = Problem("It is stripped.", ("/usr/lib/debug/lib: missing",), "--debuginfod")
    page = health_details(assess(profile, [0]))
    assert page[0] == "Health: 1 notice, throttled"
    assert {"  The file is cut.", "Throttled 2 times"} < set(page)
    assert page[-5:] == [
        "lib: some frames have no name",
        "  It is stripped.",
        "  Looked in:",
        "    /usr/lib/debug/lib: missing",
        "  Fix: --debuginfod",
    ]


def test_the_longest_line_fits():
    health = assess(with_recording(make_profile("1 main"), throttles=1, notices=["a"]), [0])
    health = replace(health, samples=10_000, unresolved=9999, lost=1, cut_short=5000, callerless=1234)
    assert (
        health_line(health) == "Health: 99.9% unresolved, <0.1% lost, 50.0% cut short, 12.3% missing a caller"
    )
