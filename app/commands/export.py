"""`perftui export`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import replace
from itertools import batched
from pathlib import Path

from perftui.app import flag_values, flags
from perftui.app.console import print_notices, progress_bars
from perftui.app.files import replace_file
from perftui.app.loader import load_profile
from perftui.app.report_flags import add_query_flags, report_queries
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import FrameKey, Query, TreeOptions, TreeStyle
from perftui.core.analysis.sort_keys import KEYS, Domain
from perftui.core.errors import PerftuiError
from perftui.core.export.folded import folded_lines
from perftui.core.profile import Profile
lazy from perftui.core.export.pprof import pprof_bytes

_PPROF_FILE = "profile.pb.gz"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=("folded", "pprof"), default="folded", help="default: folded")
    text = f"the file to write, or - for standard output (default: - for folded, {_PPROF_FILE} for pprof)"
    flags.completes_files(add("-o", "--output", metavar="FILE", help=text))
    add("-e", "--event", metavar="NAME", help="the event to export (default: the first that has samples)")
    add("-q", "--quiet", action="store_true", help="print no warnings")
    add_query_flags(parser)


def run(args: Namespace) -> int:
    path = flags.input_path(args)
    output = args.output or ("-" if args.format == "folded" else _PPROF_FILE)
    _check_output(output, path, args)
    args.group, args.branch_stack, args.branch_history = False, False, False
    with progress_bars(args.quiet) as progress:
        profile = load_profile(path, flags.load_options(args, branches=False), args.inline, progress)
        queries = report_queries(profile, args)
        query = _export_query(_pick(profile, queries, args.event), args)
        histogram = Histogram(profile, query, progress)
    if not args.quiet:
        print_notices(profile)
        if len(queries) > 1 and not args.event:
            print(
                f"perftui: exporting {profile.events[query.events[0]].name}; --event picks another",
                file=sys.stderr,
            )
    chunks = _folded(histogram) if args.format == "folded" else [pprof_bytes(histogram)]
    if output == "-":
        sys.stdout.buffer.writelines(chunks)
    else:
        replace_file(output, chunks)
        if not args.output and not args.quiet:
            print(f"perftui: wrote {output}", file=sys.stderr)
    return 0


def _check_output(output: str, recording: str, args: Namespace) -> None:
    if output == "-":
        if args.format == "pprof" and sys.stdout.isatty():
            raise PerftuiError("a pprof profile is not text; give -o FILE")
    elif not args.output and os.path.lexists(output):
        raise PerftuiError(f"{output} exists; give -o {output} to replace it, or another name")
    elif (
        os.path.isfile(output)
        and recording != "-"
        and Path(output).resolve().is_relative_to(Path(recording).resolve())
    ):
        raise PerftuiError(f"{output} is the recording; give another name")


def _pick(profile: Profile, queries: list[Query], name: str | None) -> Query:
    names = [profile.events[query.events[0]].name for query in queries]
    if name is None:
        return queries[0]
    if name not in names:
        raise PerftuiError(
            f"{profile.recording.path} has no samples of {name}; its events are {', '.join(names)}"
        )
    return queries[names.index(name)]


def _export_query(query: Query, args: Namespace) -> Query:
    """Only the sort keys that tell threads or CPUs apart matter to an export."""
    is_pprof = args.format == "pprof"
    keys = query.sort if args.sort else ("comm", "tid") if is_pprof else ()
    tree = flag_values.tree_options(
        TreeOptions(key=FrameKey.ADDRESS if is_pprof else FrameKey.FUNCTION), args.call_graph or ()
    )
    sort = tuple(key for key in keys if KEYS[key].domain is Domain.TRACE)
    return replace(query, sort=sort, tree=replace(tree, style=TreeStyle.GRAPH))


def _folded(histogram: Histogram) -> Iterable[bytes]:
    return (
        ("\n".join(lines) + "\n").encode() for lines in batched(folded_lines(histogram), 64, strict=False)
    )
