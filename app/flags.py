"""The flags that several commands share, and what they mean."""

import os
import sys
from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from perftui.app import flag_values
from perftui.core.analysis.query import Query, Transform, TransformKind
from perftui.core.errors import PerftuiError
from perftui.core.load.options import LoadOptions
from perftui.core.printable import printable
from perftui.core.profile import Profile
from perftui.core.symbols.search import SearchOptions

# What shtab completes a value with.
_FILE = {"bash": "_shtab_compgen_files", "zsh": "_files"}
_FOLDER = {"bash": "_shtab_compgen_dirs", "zsh": "_files -/"}


def completes_files(action: Action) -> None:
    action.complete = _FILE  # type: ignore[attr-defined]


def completes_folders(action: Action) -> None:
    action.complete = _FOLDER  # type: ignore[attr-defined]


def add_input_flag(parser: ArgumentParser) -> None:
    text = "the recording, or - for standard input (default: perf.data, or a pipe on standard input)"
    completes_files(parser.add_argument("-i", "--input", metavar="FILE", help=text))


def input_path(args: Namespace) -> str:
    if args.input is not None:
        return str(args.input)
    # perf reads a pipe whenever there is one, and so waits for ever under ssh or CI. A file that exists wins.
    return "-" if not os.path.exists("perf.data") and Path("/dev/stdin").is_fifo() else "perf.data"


def add_load_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("loading").add_argument
    add("-f", "--force", action="store_true", help="read files that belong to another user")
    add("--max-stack", type=flag_values.count, metavar="N", help="keep the innermost N frames of each stack")
    add("--inline", action=BooleanOptionalAction, help="show inlined functions (default: on DWARF stacks)")
    completes_folders(
        add("--symfs", default="", metavar="DIR", help="look for binaries under DIR, and not /")
    )
    completes_files(add("-k", "--vmlinux", default="", metavar="FILE", help="the recorded kernel's image"))
    completes_files(add("--kallsyms", default="", metavar="FILE", help="the recorded kernel's kallsyms"))
    completes_folders(
        add("--binary-dir", action="append", metavar="DIR", help="look for binaries in DIR, by build-id")
    )
    add("--debuginfod", nargs="?", const="", metavar="URLS", help="ask these servers, or $DEBUGINFOD_URLS")


def load_options(args: Namespace, *, stacks: bool = True, branches: bool = True) -> LoadOptions:
    for flag in ("symfs", "vmlinux", "kallsyms", "binary_dir"):
        value = getattr(args, flag)
        for path in [value] if isinstance(value, str) else value or ():
            if path and not os.path.exists(path):
                raise PerftuiError(f"--{flag.replace('_', '-')} {path}: no such file or folder")
    urls = () if args.debuginfod is None else debuginfod_urls(args.debuginfod)
    search = SearchOptions(
        symfs=args.symfs,
        vmlinux=args.vmlinux,
        kallsyms=args.kallsyms,
        binary_dirs=tuple(args.binary_dir or ()),
        debuginfod_urls=urls,
        force=args.force,
    )
    return LoadOptions(
        stacks=stacks, branches=branches, max_stack=args.max_stack or None, force=args.force, search=search
    )


def debuginfod_urls(given: str = "") -> tuple[str, ...]:
    urls = tuple((given or os.environ.get("DEBUGINFOD_URLS", "")).split())
    if not urls:
        raise PerftuiError("no debuginfod server is named: set DEBUGINFOD_URLS, or give --debuginfod=URL")
    return urls


def add_filter_flags(parser: ArgumentParser, *, comms: str | None = "-c", cpu: str | None = "-C") -> None:
    """perf's commands give the short forms to different flags."""
    add = parser.add_argument_group("filters").add_argument
    names = partial(add, type=flag_values.names, default=frozenset(), metavar="NAMES")
    names(*filter(None, (comms, "--comms")), help="only these commands")
    names("-d", "--dsos", help="only these shared objects")
    names("-S", "--symbols", help="only these functions")
    add("--pid", type=flag_values.numbers, default=(), metavar="PIDS", help="only these processes")
    add("--tid", type=flag_values.numbers, default=(), metavar="TIDS", help="only these threads")
    add(
        *filter(None, (cpu, "--cpu")),
        type=flag_values.cpus,
        default=frozenset(),
        help="only these CPUs: 0,2-3",
    )
    add(
        "--time",
        type=flag_values.time_ranges,
        metavar="RANGES",
        help="START,STOP in seconds, 10%%/2 or 0%%-10%%",
    )
    add("--percentage", choices=("absolute", "relative"), help="whether filters change what 100%% is")
    parser.set_defaults(transforms=None)


def add_transform_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("transforms, applied in the order given").add_argument
    for kind, value, text in (
        (TransformKind.FOCUS, "FUNCTION", "keep only the function and what it calls"),
        (TransformKind.HIDE, "FUNCTION", "drop the samples that pass through the function"),
        (TransformKind.MERGE, "FUNCTION", "give the function's time to its callers"),
        (TransformKind.MERGE_DSO, "DSO", "give the shared object's time to its callers"),
        (TransformKind.IGNORE_CALLEES, "REGEX", "give matching functions the time of their callees"),
    ):
        add(
            f"--{kind}",
            dest="transforms",
            action="append",
            type=partial(_transform, kind),
            metavar=value,
            help=text,
        )
    collapse = Transform(TransformKind.COLLAPSE_RECURSION)
    add(
        f"--{collapse.kind}",
        dest="transforms",
        action="append_const",
        const=collapse,
        help="show recursion once",
    )


def _transform(kind: TransformKind, name: str) -> Transform:
    return Transform(kind, printable(name))


def filtered_query(profile: Profile, args: Namespace, events: tuple[int, ...]) -> Query:
    """A query with what `add_filter_flags` and `add_transform_flags` set."""
    path, time = profile.recording.path, profile.samples.time
    if args.cpu and (profile.traces.cpu < 0).all():
        raise PerftuiError(f"{path} does not say on which CPU samples fell; record with --sample-cpu or -a")
    if args.time and not time.any():
        raise PerftuiError(f"{path} does not say when samples fell; record with -T")
    return Query(
        events=events,
        cpus=args.cpu,
        times=args.time(int(time.min()), int(time.max())) if args.time else (),
        comms=args.comms,
        pids=frozenset(args.pid),
        tids=frozenset(args.tid),
        dsos=args.dsos,
        symbols=args.symbols,
        transforms=tuple(args.transforms or ()),
        relative=args.percentage == "relative",
    )


def add_tree_flag(parser: ArgumentParser) -> None:
    """`args.call_graph` is None if it was not given, and else goes to `flag_values.tree_options`."""
    parser.add_argument(
        *("-g", "--call-graph"),
        nargs="?",
        const={},
        action="append",
        type=flag_values.tree_changes,
        metavar="OPTIONS",
        help="graph|fractal|flat|folded|none, THRESHOLD[,LIMIT], caller|callee, "
        "function|address|srcline, percent|period|count",
    )
    # For perf's setting call-graph.print-limit: in -g, a limit can only follow a threshold.
    parser.add_argument(
        "--call-graph-limit",
        dest="call_graph",
        action="append",
        type=lambda text: {"limit": flag_values.count(text)},
        help=SUPPRESS,
    )


def add_output_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--stdio",
        dest="output",
        action="store_const",
        const="stdio",
        help="print text (default: unless on a terminal)",
    )
    add("--tui", dest="output", action="store_const", const="tui", help="browse on screen")
    add("-q", "--quiet", action="store_true", help="print no titles, comments or warnings")


def wants_screen(args: Namespace) -> bool:
    return args.output in (None, "tui") and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


class _Refusal(Action):
    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, flag: str | None = None
    ) -> NoReturn:
        raise PerftuiError(f"{flag} is not supported: {self.const}")


def refuse_flags(parser: ArgumentParser, reasons: Iterable[tuple[str, str]]) -> None:
    """Flags of perf's that perftui lacks: their forms, apart by spaces, and why or what to use."""
    for forms, reason in reasons:
        parser.add_argument(
            *forms.split(), action=_Refusal, nargs="?", const=reason, dest=SUPPRESS, help=SUPPRESS
        )
