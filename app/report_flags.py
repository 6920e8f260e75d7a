"""The flags of `perftui report`, and the queries that they ask for."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import replace

from perftui.app import flag_values, flags
from perftui.core.analysis.events import event_tables
from perftui.core.analysis.query import Basis, FrameKey, Order, Query, TreeOptions, Weight
from perftui.core.analysis.sort_keys import parse_sort_key
from perftui.core.profile import Profile, StackSource
from perftui.core.view.report_columns import FIGURE_FIELDS, Layout

DEFAULT_SORT = frozendict(
    {
        Basis.SAMPLES: ("comm", "dso", "symbol"),
        Basis.BRANCHES: ("comm", "dso_from", "symbol_from", "symbol_to", "cycles"),
        Basis.HISTORY: ("srcline", "symbol", "dso"),
    }
)
_FIELD_ALIASES = frozendict(children="overhead_children", self="overhead", samples="sample")


def add_query_flags(parser: ArgumentParser) -> None:
    """What decides the rows and their weights. `perftui export` takes these too."""
    flags.add_input_flag(parser)
    flags.add_load_flags(parser)
    flags.add_filter_flags(parser)
    flags.add_transform_flags(parser)
    flags.add_tree_flag(parser)
    add = parser.add_argument_group("rows").add_argument
    add("-s", "--sort", default="", metavar="KEYS", help="what makes a row; +KEYS adds to the default")
    add(
        "-F",
        "--fields",
        default="",
        metavar="KEYS",
        help=f"the columns: {', '.join(FIGURE_FIELDS)} and sort keys",
    )
    add("--children", action=BooleanOptionalAction, help="count callees too (default: if there are stacks)")
    add("--group", action=BooleanOptionalAction, help="show events side by side (default: recorded groups)")
    add(
        "--group-sort-idx",
        type=flag_values.count,
        default=0,
        metavar="N",
        help="order by a group's Nth event",
    )
    add("--percent-limit", type=flag_values.percentage, metavar="PERCENT", help="hide what is smaller")
    add("--symbol-filter", default="", metavar="REGEX", help="only the functions that match")
    add("-U", "--hide-unresolved", action="store_true", help="hide addresses that have no name")
    add("-p", "--parent", metavar="REGEX", help="the callers that the sort key `parent` looks for")
    add(
        "-x", "--exclude-other", action=BooleanOptionalAction, help="only the samples that have such a caller"
    )
    add("-G", "--inverted", action="store_true", help="trees in caller order")
    add("-b", "--branch-stack", action=BooleanOptionalAction, help="count branches (default: if recorded)")
    add("--branch-history", action="store_true", help="show the branches that led to each sample")
    # What perftui always does.
    add(
        "-m",
        "--modules",
        "--demangle",
        "--demangle-kernel",
        "--skip-empty",
        action="store_true",
        help=SUPPRESS,
    )


def report_layout(args: Namespace) -> Layout:
    sort = parse_fields(args.sort)
    fields = parse_fields(args.fields)
    if args.fields.startswith("+"):
        fields = ("overhead_children", "overhead", *fields)
    return Layout(
        fields=fields,
        shows_samples=args.show_nr_samples or "sample" in sort,
        shows_period=args.show_total_period or "period" in sort,
        # perf's rule: the full word asks for IPC, and `sym` does not.
        shows_ipc="symbol" in f"{args.sort},{args.fields}".replace("+", "").split(","),
        widths=args.column_widths,
    )


def parse_fields(text: str) -> tuple[str, ...]:
    words = [
        _FIELD_ALIASES.get(word, word) for word in text.replace("+", " ").replace(",", " ").lower().split()
    ]
    return tuple(word if word in FIGURE_FIELDS else parse_sort_key(word) for word in words)


def sort_keys(basis: Basis, sort: str, fields: str = "") -> tuple[str, ...]:
    asked, shown = ([f for f in parse_fields(text) if f not in FIGURE_FIELDS] for text in (sort, fields))
    keeps_default = sort.startswith("+") or (not asked and (fields.startswith("+") or not shown))
    return tuple(dict.fromkeys([*(DEFAULT_SORT[basis] if keeps_default else ()), *asked, *shown]))


def report_queries(profile: Profile, args: Namespace) -> list[Query]:
    """One for each table."""
    if args.branch_stack or args.branch_history:
        profile.require_branches()
    return [_query(profile, args, events) for events in event_tables(profile, args.group)]


def report_tree(args: Namespace) -> TreeOptions:
    defaults = TreeOptions(
        order=Order.CALLEE if args.children is False and not args.inverted else Order.CALLER,
        key=FrameKey.ADDRESS if args.branch_history else FrameKey.FUNCTION,
    )
    if args.percent_limit is not None:
        defaults = replace(defaults, threshold=args.percent_limit)
    return flag_values.tree_options(defaults, args.call_graph or ())


def _query(profile: Profile, args: Namespace, events: tuple[int, ...]) -> Query:
    basis = table_basis(profile, args, events)
    has_chains = profile.has_stacks and any(
        profile.events[e].stack_source is not StackSource.NONE for e in events
    )
    if basis is Basis.HISTORY:
        children = has_chains if args.children is None else args.children
    else:
        children = has_chains and basis is Basis.SAMPLES and args.children is not False
    # As in perf, the first figure that is named orders the rows, and a list of fields is the whole list.
    named = [field for field in parse_fields(f"{args.sort},{args.fields}") if field in FIGURE_FIELDS]
    if args.fields and not args.fields.startswith("+") and Weight.CHILDREN not in named:
        children = children and bool(args.children)
    leading = named[0] if named and "+" not in args.sort + args.fields else Weight.CHILDREN
    sort = sort_keys(basis, args.sort, args.fields)
    query = flags.filtered_query(profile, args, events)
    return replace(
        query,
        basis=basis,
        sort=(*sort, "parent") if args.parent and "parent" not in sort else sort,
        parent=args.parent or query.parent,
        needs_parent=bool(args.exclude_other),
        pattern=args.symbol_filter,
        hide_unresolved=args.hide_unresolved,
        children=children,
        order_by=Weight(leading) if leading in Weight else Weight.SELF,
        order_by_event=min(args.group_sort_idx, len(events) - 1),
        percent_limit=args.percent_limit or 0,
        tree=report_tree(args),
    )


def table_basis(profile: Profile, args: Namespace, events: tuple[int, ...]) -> Basis:
    event = profile.events[events[0]]
    if profile.branch_stacks is None or not event.has_branches:
        return Basis.SAMPLES
    if args.branch_history:
        return Basis.HISTORY
    is_automatic = args.branch_stack is None and event.stack_source is not StackSource.DWARF
    return Basis.BRANCHES if args.branch_stack or is_automatic else Basis.SAMPLES
