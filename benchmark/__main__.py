"""Runs perftui beside perf and samply, as whole processes from an empty cache, and prints a Markdown table."""

import argparse
import compileall
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmark.cases import CASES, SCALE_CASES, Case
from benchmark.keys import SCALE_TOURS, TOURS, time_tour
from benchmark.process import Failed, Measurement, run_to_end
from benchmark.table import Result, case_line, step_line, title_lines
from benchmark.workloads import ensure_recording

MOST_RUNS = 3
QUICK_SECONDS = 5  # a command that takes longer runs once


def main() -> None:
    args = _parse_arguments()
    args.recordings.mkdir(parents=True, exist_ok=True)
    cases = [case for case in (*CASES, *SCALE_CASES) if case.name in args.only]
    tours = [tour for tour in (*TOURS, *SCALE_TOURS) if tour.name in args.only]
    for word in " ".join([*(case.arguments for case in cases), *(tour.arguments for tour in tours)]).split():
        if word.endswith(".data"):
            ensure_recording(args.recordings, word.removesuffix(".data"), args.perf[0])
    _compile_bytecode()
    print(*title_lines([_version(perf) for perf in args.perf]), sep="\n", flush=True)
    for case in cases:
        print(_compare(case, args), flush=True)
    for tour in tours:
        for step, seconds in time_tour(tour, _command(args.perftui, tour.arguments, args.recordings)):
            print(step_line(tour.name, step, seconds, len(args.perf)), flush=True)


def _parse_arguments() -> argparse.Namespace:
    usual = [each.name for each in (*CASES, *TOURS)]
    names = [*usual, *(each.name for each in (*SCALE_CASES, *SCALE_TOURS))]
    parser = argparse.ArgumentParser(prog="python -m benchmark", description=__doc__)
    add = parser.add_argument
    add(
        "--recordings",
        type=_absolute,
        default="build/recordings",
        metavar="DIR",
        help="missing ones are made",
    )
    add("--only", type=lambda text: text.split(","), default=usual, metavar="CASE,...", help=", ".join(names))
    add(
        "--perf", type=_program, action="append", metavar="COMMAND", help="may be repeated; the first records"
    )
    add("--samply", type=_program, default=shutil.which("samply"), metavar="COMMAND")
    add("--perftui", type=_program, default=str(Path(sys.executable).with_name("perftui")), metavar="COMMAND")
    args = parser.parse_args()
    if unknown := sorted({*args.only} - {*names}):
        parser.error(f"no such case: {', '.join(unknown)}")
    for needed in ["time"] if args.perf else ["time", "perf"]:
        if not shutil.which(needed):
            parser.error(f"the program {needed} is needed")
    args.perf = args.perf or [_program("perf")]
    return args


def _compile_bytecode() -> None:
    """pip does this when it installs. uv and editable installs leave it to the first run, if that may write."""
    root = Path(__file__).parent.parent
    for folder in (sysconfig.get_path("purelib"), root / "app", root / "widgets", root / "core"):
        compileall.compile_dir(folder, quiet=2, rx=re.compile("/tests/"))


def _absolute(path: str) -> Path:
    return Path(path).absolute()


def _program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} was not found")
    return os.path.abspath(path)


def _version(perf: str) -> str:
    output = subprocess.run([perf, "version"], capture_output=True, text=True, check=True).stdout
    return output.strip().replace(" version", "")


def _command(program: str, arguments: str, folder: Path) -> list[str]:
    """The recordings are read once here, so that no program pays for the disk."""
    words = [str(folder / word) if word.endswith(".data") else word for word in arguments.split()]
    for path in (word for word in words if word.endswith(".data")):
        with open(path, "rb") as recording, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(recording, nowhere)
    return [program, *words]


def _compare(case: Case, args: argparse.Namespace) -> str:
    ours = _best(case.run, _command(args.perftui, case.arguments, args.recordings))
    perf_arguments = case.perf_arguments or case.arguments
    perfs = [
        _best(case.run, _command(perf, perf_arguments, args.recordings)) if case.speedup else None
        for perf in args.perf
    ]
    samply = None
    if args.samply and case.samply_speedup:
        arguments = f"import --save-only --output /dev/stdout {case.arguments.split()[-1]}"
        samply = _best(run_to_end, _command(args.samply, arguments, args.recordings))
    return case_line(case, ours, perfs, samply)


def _best(run: Callable[[Sequence[str]], Measurement], command: Sequence[str]) -> Result:
    """The shortest time and the highest peak. One failure fails them all."""
    try:
        runs = [run(command)]
        while len(runs) < MOST_RUNS and runs[0].seconds < QUICK_SECONDS:
            runs.append(run(command))
    except Failed as failure:
        return failure
    return Measurement(min(each.seconds for each in runs), max(each.peak_bytes for each in runs))


if __name__ == "__main__":
    main()
