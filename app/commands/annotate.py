"""`perftui annotate`."""

import sys
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import replace
from typing import NamedTuple

from perftui.app import flag_values, flags
from perftui.app.annotate_flags import add_annotate_flags, annotate_options
from perftui.app.console import print_lines, print_notices, progress_bars
from perftui.app.loader import load_profile
from perftui.app.report_flags import table_basis
from perftui.core.analysis.annotation import Annotator, NoCode, first_with_code, routine_of
from perftui.core.analysis.annotation_names import functions_called, unnamed_code_hint
from perftui.core.analysis.annotation_source import map_source
from perftui.core.analysis.events import event_tables
from perftui.core.analysis.query import Figure, Query
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.source import Match, SourceFinder
from perftui.core.view.listing import Listing
from perftui.core.view.listing_style import AnnotateOptions, Mode
from perftui.core.view.listing_text import stdio_lines, summary_lines
lazy from perftui.app.screens.annotate import AnnotateScreen
lazy from perftui.app.terminal import browse


class _Job(NamedTuple):
    """The functions to annotate for one event or group, costliest first."""

    profile: Profile
    query: Query
    annotator: Annotator
    functions: list[int]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("function", nargs="?", metavar="SYMBOL", help="the function (default: all, costliest first)")
    add("-s", "--symbol", help="the same as SYMBOL")
    flags.add_input_flag(parser)
    flags.add_output_flags(parser)
    add("--stdio2", dest="output", action="store_const", const="stdio2", help="print text as on screen")
    add("-n", "--show-nr-samples", action="store_true", help="show sample counts in place of percentages")
    add("--show-total-period", action="store_true", help="show periods in place of percentages")
    add("-l", "--print-line", action="store_true", help="print the costliest source lines first")
    add("-P", "--full-paths", action="store_true", help="show source files with their folders")
    add("--percent-limit", type=flag_values.percentage, default=0, help="skip functions that are smaller")
    add("--group", action=BooleanOptionalAction, help="show events side by side (default: recorded groups)")
    add("-b", "--branch-stack", action=BooleanOptionalAction, help="count branches (default: if recorded)")
    # What perftui always does.
    always = "-m --modules --demangle --demangle-kernel --skip-missing --skip-empty"
    add(*always.split(), action="store_true", help=SUPPRESS)
    parser.set_defaults(branch_history=False)
    add_annotate_flags(parser)
    flags.add_load_flags(parser)
    flags.add_filter_flags(parser)
    flags.refuse_flags(
        parser,
        [
            ("--objdump --addr2line", "perftui disassembles and reads line tables by itself"),
            ("--data-type --type-stat --insn-stat", "perftui does not profile data types"),
            ("-D --dump-raw-trace", "use perf report -D"),
            ("--itrace", "perf inject --itrace turns a hardware trace into samples"),
            ("--ignore-vmlinux", "the kernel's code comes from its vmlinux"),
            ("--no-demangle", "a mangled name will do as SYMBOL, but is shown demangled"),
            ("--gtk --stdio-color", "only the terminal screen has colours"),
            ("-v --verbose", "the health page of perftui report (!) says where binaries were looked for"),
        ],
    )


def run(args: Namespace) -> int:
    options = annotate_options(args)
    figure = (
        Figure.PERIOD if args.show_total_period else Figure.COUNT if args.show_nr_samples else Figure.PERCENT
    )
    style = replace(options.style, figure=figure, full_paths=args.full_paths, locations=args.print_line)
    options = replace(options, style=style)
    if flags.wants_screen(args):
        return _browse(args, options)
    with progress_bars(args.quiet) as progress:
        jobs = _plan(args, progress, stacks=style.mode is Mode.SOURCE)
    if not args.quiet:
        print_notices(jobs[0].profile)
    _print_listings(jobs, replace(options, style=replace(style, classic=args.output != "stdio2")), args)
    return 0


def _browse(args: Namespace, options: AnnotateOptions) -> int:
    def prepare(progress: Progress) -> tuple[_Job, int]:
        job = _plan(args, progress, stacks=True)[0]
        return job, first_with_code(job.profile, job.functions)

    def first_screen(results: list[tuple[_Job, int]]) -> AnnotateScreen:
        ((job, function),) = results
        return AnnotateScreen(job.profile, job.query, function, options)

    return browse([(flags.input_path(args), prepare)], first_screen)


def _plan(args: Namespace, progress: Progress, *, stacks: bool) -> list[_Job]:
    load_options = flags.load_options(args, stacks=stacks)
    profile = load_profile(flags.input_path(args), load_options, False, progress)
    wanted = args.function or args.symbol
    jobs, has_samples = [], False
    for events in event_tables(profile, args.group):
        query = replace(flags.filtered_query(profile, args, events), basis=table_basis(profile, args, events))
        annotator = Annotator(profile, query)
        shares = annotator.own_shares()
        if wanted:
            named = functions_called(profile, query, wanted)
            functions = [row for row in shares if row in named]
        else:
            functions = [row for row, share in shares.items() if 100 * share >= args.percent_limit]
        has_samples |= bool(shares)
        jobs.append(_Job(profile, query, annotator, functions))
    if sampled := [job for job in jobs if job.functions]:
        return sampled
    if wanted:  # it is only a caller, or the filters hide its samples
        return [jobs[0]._replace(functions=named)]
    why = f" at {args.percent_limit:g}% or more" if has_samples else unnamed_code_hint(profile)
    raise NoCode(f"{profile.recording.path} has no function to annotate{why}")


def _print_listings(jobs: list[_Job], options: AnnotateOptions, args: Namespace) -> None:
    """Goes on past functions that have no code, and fails only if none has."""
    finder = SourceFinder(options.source)
    needs_source = options.style.mode is not Mode.ASSEMBLY or args.print_line
    refusals: dict[int, NoCode] = {}  # by binary
    notices: dict[tuple[int, Match], str] = {}  # by binary and cause
    printed = 0
    for profile, _, annotator, functions in jobs:
        for routine in (routine_of(profile, function) for function in functions):
            try:
                annotation = annotator.annotate(routine, options.syntax)
            except NoCode as refusal:
                refusals.setdefault(routine.binary, refusal)
                continue
            listing = Listing(
                annotation, map_source(annotation, finder) if needs_source else None, options.style
            )
            print_lines([""] if printed else [])
            print_lines(summary_lines(listing) if args.print_line else [])
            print_lines(stdio_lines(listing))
            for cause, notice in listing.notices.items():
                notices.setdefault((routine.binary, cause), notice)
            printed += 1
    if not printed:
        raise next(iter(refusals.values()))
    sys.stdout.flush()
    for message in () if args.quiet else [*refusals.values(), *notices.values()]:
        print(f"perftui: {message}", file=sys.stderr)
