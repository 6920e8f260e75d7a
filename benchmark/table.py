"""Results as rows of one Markdown table, each judged against its target."""

from collections.abc import Sequence

from benchmark.cases import Case
from benchmark.keys import Step
from benchmark.process import Failed, Measurement, TooSlow

type Result = Measurement | Failed

MEGABYTE = 1_000_000
MEMORY_FLOOR = 200 * MEGABYTE  # the target is half of perf's memory, or this if it is more


def title_lines(perfs: Sequence[str]) -> list[str]:
    titles = ["Case", "perftui", *perfs, "samply", "Faster by", "Target", "Met"]
    return [_line(titles), _line(["---"] * len(titles))]


def case_line(case: Case, ours: Result, perfs: Sequence[Result | None], samply: Result | None) -> str:
    ratios, targets, verdicts = [], [], {}
    finished = [result for result in perfs if isinstance(result, Measurement)]
    stopped = [] if finished else [result.so_far for result in perfs if isinstance(result, TooSlow)]
    finished += stopped
    if case.speedup:
        targets.append(f"perf + {case.allowance} s" if case.allowance else f"{case.speedup:g}x")
    if isinstance(ours, Measurement) and finished:
        fastest = min(result.seconds for result in finished)
        most_bytes = max(min(result.peak_bytes for result in finished) // 2, MEMORY_FLOOR)
        ratios.append(f"{'over ' * bool(stopped)}{fastest / ours.seconds:.1f}x")
        targets.append(_megabytes(most_bytes))
        verdicts["time"] = ours.seconds <= fastest / case.speedup + case.allowance
        verdicts["memory"] = ours.peak_bytes <= most_bytes
        if isinstance(samply, Measurement):
            ratios.append(f"{samply.seconds / ours.seconds:.1f}x samply")
            targets.append(f"{case.samply_speedup:g}x samply")
            verdicts["samply"] = ours.seconds <= samply.seconds / case.samply_speedup
    missed = ", ".join(name for name, is_met in verdicts.items() if not is_met)
    if isinstance(ours, Failed):
        met = "**no**"
    else:
        met = f"**no**: {missed}" if missed else "yes" if verdicts else "not compared"
    return _line([case.name, *map(_text, [ours, *perfs, samply]), ", ".join(ratios), ", ".join(targets), met])


def step_line(name: str, step: Step, seconds: float | Failed, perf_count: int) -> str:
    is_met = isinstance(seconds, float) and seconds <= step.limit
    text = _text(seconds) if isinstance(seconds, Failed) else f"{1000 * seconds:.0f} ms"
    blanks = [""] * (perf_count + 2)
    return _line(
        [f"{name}: {step.label}", text, *blanks, f"{1000 * step.limit:.0f} ms", "yes" if is_met else "**no**"]
    )


def _text(result: Result | None) -> str:
    if isinstance(result, Measurement):
        return f"{result.seconds:.2f} s, {_megabytes(result.peak_bytes)}"
    return str(result) if isinstance(result, TooSlow) else f"failed ({result})" if result else ""


def _megabytes(size: int) -> str:
    return f"{size / MEGABYTE:.0f} MB"


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
