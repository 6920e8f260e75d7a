"""The commands that are compared, and their targets. `NAME.data` stands for that recording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmark.process import Measurement, run_to_end
from benchmark.terminal import run_to_first_rows


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    arguments: str
    speedup: float  # the target, against the faster perf; 0 if perf is not run
    allowance: float = 0  # seconds that perftui may take on top of that
    samply_speedup: float = 0  # the target against `samply import`; 0 if there is none
    perf_arguments: str = ""  # where they differ from perftui's
    run: Callable[[Sequence[str]], Measurement] = run_to_end


CASES = (
    Case("small", "report --stdio -i small.data", 1, allowance=0.2),
    Case("flat", "report --stdio -i flat.data", 3, samply_speedup=2),
    Case("stacks", "report --stdio -i stacks.data", 15, samply_speedup=2),
    Case("build", "report --stdio -i build.data", 3),
    Case("dwarf", "report --stdio -i dwarf.data", 10),
    Case("dwarf-no-inline", "report --stdio --no-inline -i dwarf.data", 3, samply_speedup=1),
    Case("srcline", "report --stdio -s srcline -i flat.data", 2),
    Case("branches", "report --stdio -i branches.data", 5),
    Case("branches-ipc", "report --stdio -s symbol -i branches.data", 5),
    Case("branch-history", "report --stdio --branch-history -i branches.data", 5),
    Case("annotate", "annotate --stdio2 -i flat.data _PyEval_EvalFrameDefault", 1),
    Case("diff", "diff --stdio stacks.data stacks2.data", 2, perf_arguments="diff stacks.data stacks2.data"),
    Case("folded", "export --format folded -i stacks.data", 10, perf_arguments="script -i stacks.data"),
    Case("folded-build", "export --format folded -i build.data", 10, perf_arguments="script -i build.data"),
    Case("first-rows", "report --tui -i stacks.data", 8, run=run_to_first_rows),
)

# Ten times the usual size. They are run only when named, and without perf where it would take very long.
SCALE_CASES = tuple(
    Case(name, f"report --stdio -i {name}.data", speedup)
    for name, speedup in (("samples", 0), ("processes", 3), ("symbols", 3), ("deep", 0))
)
