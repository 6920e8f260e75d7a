"""Makes the recordings that the cases read. The usual ones take about two minutes and 1.3 GB."""

import random
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.branching.simulate import PID, raytrace_run

PROGRAMS = Path(__file__).parent / "programs"
BRANCH_SAMPLES, BRANCH_DEPTH = 160_000, 32

_PYTHON = shlex.join([sys.executable, str(PROGRAMS / "library_tour.py")])
_NODE = "node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null " + shlex.quote(
    str(PROGRAMS / "interpreter.js")
)
_COMPILE = 'for n in $(seq 600); do echo "long scale(long x) { return x / $n; }" | cc -O2 -c -x c -o /dev/null -; done'


def _on_two_cores(command: str) -> list[str]:
    return ["sh", "-c", f"{command} & {command}; wait"]


_RECORD_ARGUMENTS = frozendict(
    small=["-F", "4000", "-g", "./routes", "100"],
    flat=["-F", "50000", *_on_two_cores(f"{_PYTHON} 30")],
    stacks=["-F", "25000", "-g", *_on_two_cores(f"{_NODE} 20")],
    stacks2=["-F", "25000", "-g", *_on_two_cores(f"{_NODE} 20")],
    dwarf=["-F", "4000", "--call-graph", "dwarf", *_on_two_cores(f"{_PYTHON} 8")],
    build=["-F", "10000", "-g", *_on_two_cores(_COMPILE)],
    samples=["-F", "25000", "-g", *_on_two_cores(f"{_NODE} 210")],
    processes=["-F", "10000", "-g", *_on_two_cores("for n in $(seq 25000); do /bin/true; done")],
    symbols=["-F", "25000", "-g", "./many-functions"],
    deep=["-F", "10000", "-g", "./deep"],
)
_BUILD_COMMANDS = frozendict(
    small="c++ -std=c++17 -O2 -g -fno-omit-frame-pointer -pthread {programs}/routes.cpp -o routes",
    symbols="{python} {programs}/many_functions.py | cc -x assembler - -o many-functions",
    deep="cc -O1 -g -fno-omit-frame-pointer {programs}/deep.c -o deep",
)
_DEPTH_LIMIT = Path("/proc/sys/kernel/perf_event_max_stack")


def ensure_recording(folder: Path, name: str, perf: str) -> None:
    """Makes NAME.data, unless the folder has it."""
    path = folder / f"{name}.data"
    if path.exists():
        return
    print(f"recording {path}", file=sys.stderr)
    if name == "deep" and int(_DEPTH_LIMIT.read_text()) < 1024:
        sys.exit("the case deep needs: sysctl kernel.perf_event_max_stack=1024")
    unfinished = path.with_suffix(".partial")
    if name == "branches":
        _simulate_branches(unfinished)
    else:
        if name in _BUILD_COMMANDS:
            build = _BUILD_COMMANDS[name].format(
                python=shlex.quote(sys.executable), programs=shlex.quote(str(PROGRAMS))
            )
            subprocess.run(build, shell=True, cwd=folder, check=True)
        record = [perf, "record", "-q", "-e", "cpu-clock", "-m", "16M", "-o", str(unfinished)]
        subprocess.run([*record, *_RECORD_ARGUMENTS[name]], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    unfinished.rename(path)


def _simulate_branches(path: Path) -> None:
    """Samples the demo's trace at random moments. As on a real CPU, a branch's cycles vary from pass to pass."""
    run, chance = raytrace_run(), random.Random(0)
    run.branches = [
        branch._replace(cycles=branch.cycles + int(chance.expovariate(0.2))) for branch in run.branches
    ]
    shutil.copy(run.program.path, path.parent)
    data = run.program.empty_recording(path.parent)
    for number in range(BRANCH_SAMPLES):
        moment = chance.randrange(run.arrivals[BRANCH_DEPTH], len(run))
        branches = run.branch_stack(moment, BRANCH_DEPTH)
        data.sample(run.addresses[moment], pid=PID, period=100_000, branches=branches)
        if number % 500 == 0:
            data.finish_round()
    data.write(path)
