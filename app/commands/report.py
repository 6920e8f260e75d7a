"""`perftui report`."""

from argparse import ArgumentParser, Namespace

from perftui.app import flag_values, flags
from perftui.app.console import print_lines, print_notices, progress_bars
from perftui.app.loader import load_profile
from perftui.app.report_flags import add_query_flags, parse_fields, report_layout, report_queries, report_tree
from perftui.core.analysis.health import assess
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import TreeStyle
from perftui.core.load import describe, load
from perftui.core.view.health import health_line
from perftui.core.view.report_table import ReportTable
from perftui.core.view.report_text import header_lines, preamble_lines, stats_lines, table_lines


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("symbol", nargs="?", help="the same as --symbol-filter")
    flags.add_output_flags(parser)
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
    add("--header", action="store_true", help="print the recording's header too")
    add("--header-only", action="store_true", help="print only the header")
    add("--stats", action="store_true", help="print how many records of each type there are")
    add_query_flags(parser)


def run(args: Namespace) -> int:
    args.symbol_filter = args.symbol or args.symbol_filter
    path = flags.input_path(args)
    if args.header_only:
        print_lines(header_lines(describe(path, flags.load_options(args))))
    elif args.stats:
        print_lines(stats_lines(load(path, flags.load_options(args, stacks=False, branches=False))))
    else:
        _print_report(path, args)
    return 0


def _print_report(path: str, args: Namespace) -> None:
    layout = report_layout(args)
    options = flags.load_options(args, stacks=_needs_stacks(args), branches=_needs_branches(args))
    with progress_bars(args.quiet) as progress:
        profile = load_profile(path, options, args.inline, progress)
        queries = report_queries(profile, args)
        tables = [ReportTable(Histogram(profile, query, progress), layout, progress) for query in queries]
    if not args.quiet:
        print_notices(profile)
        print_lines(preamble_lines(profile, queries[0], args.header))
    for table in tables:
        comments = [] if args.quiet else [health_line(assess(profile, table.histogram.query.events))]
        print_lines(table_lines(table, comments, args.field_separator, args.quiet))


def _needs_stacks(args: Namespace) -> bool:
    has_parent = args.parent or args.exclude_other or "parent" in parse_fields(f"{args.sort},{args.fields}")
    shows_calls = args.children is not False or report_tree(args).style is not TreeStyle.NONE
    return bool(shows_calls or has_parent or args.transforms)


def _needs_branches(args: Namespace) -> bool:
    return args.branch_stack is not False or args.branch_history
