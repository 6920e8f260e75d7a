"""The settings of ~/.perfconfig that have a flag here."""

import os
from collections.abc import Callable, Iterator
lazy import configparser

from perftui.core.errors import PerftuiError

type _ToFlag = Callable[[str], str | None]


def _valued(flag: str) -> _ToFlag:
    return lambda value: f"{flag}={value}"


def _switch(on: str | None, off: str | None) -> _ToFlag:
    return lambda value: off if value.lower() in ("false", "no", "off", "0") else on


_TREE = frozendict(
    {f"call-graph.{name}": _valued("--call-graph") for name in ("print-type", "order", "sort-key", "value")}
    | {
        "call-graph.threshold": _valued("--call-graph"),
        "call-graph.print-limit": _valued("--call-graph-limit"),
    }
)
_SETTINGS: frozendict[str, frozendict[str, _ToFlag]] = frozendict(
    report=_TREE
    | {
        "report.children": _switch("--children", "--no-children"),
        "report.group": _switch(None, "--no-group"),
        "report.percent-limit": _valued("--percent-limit"),
        "report.sort_order": _valued("--sort"),
        "hist.percentage": _valued("--percentage"),
    },
    annotate=frozendict(
        {
            "annotate.disassembler_style": _valued("--disassembler-style"),
            "annotate.hide_src_code": _switch("--no-source", "--source"),
            "annotate.show_nr_samples": _switch("--show-nr-samples", None),
            "annotate.show_total_period": _switch("--show-total-period", None),
        }
    ),
    diff=frozendict(
        {
            "diff.compute": _valued("--compute"),
            "diff.order": _valued("--order"),
            "hist.percentage": _valued("--percentage"),
        }
    ),
)


def configured_flags(command: str) -> Iterator[tuple[str, str]]:
    """Each setting's place, for messages, and the flag that it stands for."""
    path = os.environ.get("PERF_CONFIG") or os.path.expanduser("~/.perfconfig")
    if command not in _SETTINGS or not os.path.isfile(path):
        return
    config = configparser.ConfigParser(
        strict=False, allow_no_value=True, interpolation=None, inline_comment_prefixes=("#", ";")
    )
    with open(path, encoding="utf-8-sig", errors="replace") as lines:
        try:
            # perf indents its keys, which configparser would read as continued values.
            config.read_file((line.lstrip() for line in lines), path)
        except configparser.Error as error:
            raise PerftuiError(" ".join(str(error).split())) from None
    for section in config.sections():
        for key, value in config.items(section):
            to_flag = _SETTINGS[command].get(f"{section.lower()}.{key}")
            if to_flag and (flag := to_flag("true" if value is None else value.strip('"'))):
                yield f"{path}: {section}.{key}", flag
