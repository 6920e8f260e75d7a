"""The flags of every command that can show an annotation."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from perftui.app import flag_values, flags
from perftui.core.disasm import Syntax
from perftui.core.errors import PerftuiError
from perftui.core.source import SourceOptions
from perftui.core.view.listing_style import AnnotateOptions, ListingStyle, Mode

_PERCENT_TYPES = ("local-period", "local-hits", "global-period", "global-hits")


def add_annotate_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("annotation").add_argument
    syntaxes = [syntax.value for syntax in Syntax]
    add("-M", "--disassembler-style", choices=syntaxes, default="att", help="the syntax of x86 assembly")
    for flag, mode, text in (
        ("--source", Mode.MIXED, "show assembly with source (default)"),
        ("--no-source", Mode.ASSEMBLY, "show assembly alone"),
        (
            "--source-only",
            Mode.SOURCE,
            "show source alone, with inlined code and callees on the calling line",
        ),
    ):
        add(flag, dest="listing_mode", action="store_const", const=mode, default=Mode.MIXED, help=text)
    add("--asm-raw", action=BooleanOptionalAction, default=False, help="show the bytes of each instruction")
    add("--percent-type", choices=_PERCENT_TYPES, default="local-period", help="what 100%% is")
    flags.completes_folders(
        add("--source-dir", action="append", metavar="DIR", help="look for source in DIR")
    )
    flags.completes_folders(add("--prefix", default="", metavar="DIR", help="put DIR before source paths"))
    add(
        "--prefix-strip",
        type=flag_values.count,
        default=0,
        metavar="N",
        help="first drop N folders from them",
    )


def annotate_options(args: Namespace) -> AnnotateOptions:
    for folder in args.source_dir or ():
        if not os.path.isdir(folder):
            raise PerftuiError(f"--source-dir {folder}: no such folder")
    if args.prefix_strip and not args.prefix:
        raise PerftuiError("--prefix-strip needs --prefix")
    base, _, measure = args.percent_type.partition("-")
    return AnnotateOptions(
        Syntax(args.disassembler_style),
        ListingStyle(
            args.listing_mode, global_base=base == "global", hits=measure == "hits", encodings=args.asm_raw
        ),
        SourceOptions(tuple(args.source_dir or ()), args.prefix, args.prefix_strip),
    )
