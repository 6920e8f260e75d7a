"""The health line, and the page that explains it."""

from collections.abc import Iterator
lazy from textwrap import wrap

from perftui.core.analysis.health import BinaryHealth, Health
from perftui.core.binary import BinaryKind
from perftui.core.profile import Flaw, StackSource
from perftui.core.view.cells import percent

# For a terminal of 80 columns: after "# Health: ", and inside the frame of a page.
_LONGEST_LINE, _PROSE_WIDTH = 70, 74


def health_line(health: Health, title: str = "Health") -> str:
    """The shares that are not zero, then what else there is room for."""
    shares = [
        (health.unresolved, health.samples, "unresolved"),
        (health.lost, health.samples + health.lost, "lost"),
        (health.cut_short, health.samples, "cut short"),
        (health.callerless, health.samples, "missing a caller"),
    ]
    parts = [f"{_share(part, whole)} {what}" for part, whole, what in shares if part]
    if health.notices:
        parts.append(_counted(len(health.notices), "notice"))
    if health.throttles:
        parts.append("throttled")
    absent = "unresolved or lost" if health.skips_stacks else "unresolved, lost or cut short"
    while len(text := ", ".join(parts) or f"no sample is {absent}") > _LONGEST_LINE:
        parts.pop()
    return f"{title}: {text}"


def health_details(health: Health, title: str = "Health") -> list[str]:
    """Plain lines. Prose is wrapped; paths and commands are not, so that they can be copied."""
    lines = [
        health_line(health, title),
        f"Shares are of {_counted(health.samples, 'sample')}, before any filter.",
    ]
    for topic in [*_recording_topics(health), *_stack_topics(health)]:
        lines += ["", *topic]
    for binary in health.binaries:
        lines += ["", *_binary_topic(binary, health.samples)]
    return lines


def _recording_topics(health: Health) -> Iterator[list[str]]:
    if health.notices:
        yield ["Notices", *(line for notice in health.notices for line in _prose(notice))]
    if health.lost:
        yield [
            f"{_share(health.lost, health.samples + health.lost)} lost ({_counted(health.lost, 'sample')})",
            *_prose(
                "The kernel made samples faster than perf saved them. Busy moments count for too little."
            ),
            _fix("perf record -m 64M, or a lower -F"),
        ]
    if health.throttles:
        yield [
            f"Throttled {_counted(health.throttles, 'time')}",
            *_prose("The kernel paused sampling to stay below its highest rate."),
            _fix("a lower perf record -F, or raise sysctl kernel.perf_event_max_sample_rate"),
        ]


def _stack_topics(health: Health) -> Iterator[list[str]]:
    if count := health.cut_by[Flaw.DUMP_ENDED]:
        yield [
            f"{_share(count, health.samples)} cut short by the size of the stack dump",
            *_prose("perf copied too little of the stack, so outer callers have too low a Children share."),
            _fix("perf record --call-graph dwarf,65528 (the largest copy)"),
        ]
    if count := health.cut_by[Flaw.DEPTH_LIMIT]:
        yield [
            f"{_share(count, health.samples)} cut short by a depth limit",
            *_prose(
                "These stacks reached the recording's limit, or --max-stack, and lack their outer callers."
            ),
            *(_fix(fix) for source, fix in _DEEPER.items() if source in health.stack_sources),
        ]
    if count := health.cut_by[Flaw.NO_UNWIND_RULE]:
        yield [
            f"{_share(count, health.samples)} cut short for want of an unwind rule",
            *_prose(
                "These stacks stop in a binary that is missing, in code that has neither call frame "
                "information nor a frame pointer, or in a task that is neither x86-64 nor AArch64."
            ),
            _fix("supply the binaries below, or compile with -fasynchronous-unwind-tables"),
        ]
    if health.callerless:
        yield [
            f"{_share(health.callerless, health.samples)} missing a caller",
            *_prose(
                "The sampled function kept no frame pointer at that instruction, so the stack skips its "
                "caller, and perhaps more. Self is right; the caller's Children share is too low."
            ),
            _fix("perf record --call-graph dwarf"),
            "  Or:  compile with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer",
        ]


_DEEPER = frozendict(
    {
        StackSource.FRAME_POINTERS: "sudo sysctl kernel.perf_event_max_stack=1024, and record again",
        StackSource.LBR: "perf record --call-graph dwarf; the processor keeps at most 32 calls",
        StackSource.DWARF: "a larger --max-stack, or none",
    }
)


def _binary_topic(binary: BinaryHealth, samples: int) -> Iterator[str]:
    shares = [
        (binary.unresolved, "unresolved"),
        (binary.no_unwind_rule, "cut short here"),
        (binary.callerless, "missing a caller"),
    ]
    summary = ", ".join(f"{_share(count, samples)} {what}" for count, what in shares if count)
    yield f"{binary.name}: {summary or 'some frames have no name'}"
    if problem := binary.problem:
        yield from _prose(problem.reason)
        if problem.searched:
            yield "  Looked in:"
            yield from (f"    {place}" for place in problem.searched)
        if problem.remedy:
            yield _fix(problem.remedy)
    elif binary.unresolved and binary.kind is BinaryKind.UNMAPPED:
        yield from _prose("The recording has no map for these addresses.")
    elif binary.unresolved:
        yield from _prose("No symbol covers these addresses.")


def _share(part: int, whole: int) -> str:
    """Never rounds some to none, or most to all."""
    share = percent(part, whole)
    return "100%" if part == whole else "<0.1%" if share < 0.1 else f"{min(share, 99.9):.1f}%"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _prose(text: str) -> list[str]:
    return wrap(
        text,
        _PROSE_WIDTH,
        initial_indent="  ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _fix(command: str) -> str:
    return f"  Fix: {command}"
