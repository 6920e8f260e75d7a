"""`perftui report`."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
lazy import json

from perftui.app import flag_values, flags
from perftui.app.annotate_flags import add_annotate_flags, annotate_options
from perftui.app.console import print_lines, print_notices, progress_bars
from perftui.app.loader import load_profile
from perftui.app.report import Report, load_report
from perftui.app.report_flags import add_query_flags, parse_fields, report_tree
from perftui.core.analysis.health import assess
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import TreeStyle
from perftui.core.errors import PerftuiError
from perftui.core.load import describe, load
from perftui.core.load.options import LoadOptions
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.view.health import health_line
from perftui.core.view.report_text import header_lines, preamble_lines, stats_lines, table_lines
from perftui.core.view.table import Table
from perftui.core.view.views import Shown, View
lazy from perftui.app.screens.report import ReportScreen
lazy from perftui.app.terminal import browse
lazy from perftui.core.export.report_json import report_data

_NOT_A_PROFILE = "perftui shows where samples fell; use perf report for that"
_REFUSED = (
    ("-D --dump-raw-trace --raw-trace --mmaps --tasks -T --threads --pretty", _NOT_A_PROFILE),
    ("--mem-mode", "memory samples are shown as ordinary events; use perf mem report for their addresses"),
    ("--itrace", "hardware traces are not decoded; perf inject --itrace turns them into samples"),
    ("--objdump --addr2line", "perftui starts no other program"),
    ("--gtk", "perftui runs in a terminal"),
    ("--no-demangle", "names are always demangled"),
    ("--full-source-path", "annotate (a) shows whole paths"),
    ("--ignore-vmlinux", "a vmlinux is used only if its build-id matches"),
    ("--show-cpu-utilization", "sort by dso, or press k, for the kernel's share"),
    ("--socket-filter", "give the socket's CPUs to --cpu"),
    ("--switch-on --switch-off --show-on-off-events --time-quantum --ns", "use --time, or the timeline (T)"),
    ("--stitch-lbr", "stitching guesses at callers, and can be wrong"),
    ("--disable-order", "records are always put in time order"),
    ("--samples", "use perf script to list single samples"),
    ("--show-ref-call-graph", "each event shows its own call stacks"),
    ("--latency --parallelism", "the timeline (T) shows how many threads ran when"),
    ("-I --show-info", "--header prints what perftui reads of the header"),
    ("-v --verbose", "the health page (!) says where binaries were looked for"),
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("symbol", nargs="?", help="the same as --symbol-filter")
    flags.add_output_flags(parser)
    add("--json", dest="output", action="store_const", const="json", help="print the tables as JSON")
    add("-n", "--show-nr-samples", action="store_true", help="add a column of sample counts")
    add("--show-total-period", action="store_true", help="add a column of periods")
    add("-t", "--field-separator", default="", metavar="SEP", help="put SEP between columns")
    add(
        "-w",
        "--column-widths",
        type=flag_values.numbers,
        default=(),
        metavar="WIDTHS",
        help="0 fits the text",
    )
    add("--stdio-color", choices=("never", "auto"), help=SUPPRESS)  # text is never coloured
    add("--header", action="store_true", help="print the recording's header too")
    add("--header-only", action="store_true", help="print only the header")
    add("--stats", action="store_true", help="print how many records of each type there are")
    view = partial(parser.add_argument_group("views").add_argument, dest="view", action="store_const")
    view("--top-down", const=View.TOP_DOWN, help="the whole program's calls, from the outermost callers")
    view("--bottom-up", const=View.BOTTOM_UP, help="every function, with its callers")
    view("--flame", const=View.FLAME, help="a flame graph (on screen only)")
    view("-H", "--hierarchy", const=View.HIERARCHY, help="a level for each sort key")
    view("--total-cycles", const=View.BLOCKS, help="basic blocks, by their cycles")
    add_query_flags(parser)
    add_annotate_flags(parser)
    flags.refuse_flags(parser, _REFUSED)


def run(args: Namespace) -> int:
    args.symbol_filter = args.symbol or args.symbol_filter
    path = flags.input_path(args)
    if args.header_only:
        print_lines(header_lines(describe(path, flags.load_options(args))))
    elif args.stats:
        print_lines(stats_lines(load(path, flags.load_options(args, stacks=False, branches=False))))
    elif flags.wants_screen(args):
        return browse([(path, partial(open_report, args))], lambda loaded: report_screen(args, *loaded[0]))
    elif args.output == "json":
        _print_json(path, args)
    else:
        _print_report(path, args)
    return 0


def open_report(args: Namespace, progress: Progress) -> tuple[Report, Shown]:
    report = load_report(flags.input_path(args), flags.load_options(args), args, progress)
    return report, report.show(report.queries[0], progress)


def report_screen(args: Namespace, report: Report, first: Shown) -> ReportScreen:
    def with_debuginfod(progress: Progress) -> Profile:
        options = flags.load_options(args)
        search = replace(options.search, debuginfod_urls=flags.debuginfod_urls(args.debuginfod or ""))
        return load_profile(flags.input_path(args), replace(options, search=search), args.inline, progress)

    return ReportScreen(report, first, annotate_options(args), with_debuginfod)


def _print_report(path: str, args: Namespace) -> None:
    if args.view is View.FLAME:
        raise PerftuiError("--flame needs a terminal; --top-down prints the same tree")
    if args.view in (View.TOP_DOWN, View.BOTTOM_UP):
        args.group = False  # a tree is of one event
    with progress_bars(args.quiet) as progress:
        report = load_report(path, _text_options(args), args, progress)
        views = [report.show(query, progress) for query in report.queries]
    profile = report.profile
    if not args.quiet:
        print_notices(profile)
        print_lines(preamble_lines(profile, report.queries[0], args.header))
    for histogram, table in views:
        assert isinstance(table, Table)
        comments = [] if args.quiet else [health_line(assess(profile, histogram.query.events))]
        print_lines(table_lines(table, comments, args.field_separator, args.quiet))


def _print_json(path: str, args: Namespace) -> None:
    if args.view:
        raise PerftuiError("--json gives the table, and no other view")
    args.group = False
    with progress_bars(args.quiet) as progress:
        report = load_report(path, _text_options(args), args, progress)
        histograms = [Histogram(report.profile, query, progress) for query in report.queries]
    print(json.dumps(report_data(report.profile, histograms, with_calls=args.call_graph is not None)))


def _text_options(args: Namespace) -> LoadOptions:
    """Text cannot be asked for more later, so what it does not show is not loaded."""
    return flags.load_options(args, stacks=_needs_stacks(args), branches=_needs_branches(args))


def _needs_stacks(args: Namespace) -> bool:
    has_parent = args.parent or args.exclude_other or "parent" in parse_fields(f"{args.sort},{args.fields}")
    shows_calls = args.children is not False or report_tree(args).style is not TreeStyle.NONE
    return bool(shows_calls or has_parent or args.transforms or args.view in (View.TOP_DOWN, View.BOTTOM_UP))


def _needs_branches(args: Namespace) -> bool:
    return args.branch_stack is not False or args.branch_history or args.view is View.BLOCKS
