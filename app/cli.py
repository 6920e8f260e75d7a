"""The `perftui` command: picks a subcommand, and turns failures into one line and an exit code."""

import argparse
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn
lazy from importlib.metadata import version

lazy import shtab

from perftui.app.perfconfig import configured_flags
from perftui.core.errors import PerftuiError
from perftui.core.printable import printable

# Each names a module of app.commands that has `add_arguments(parser)` and `run(args)`.
COMMANDS = frozendict(
    report="browse where the time went, and through which calls",
    annotate="show the cost of each instruction and source line of a function",
    diff="compare two or more recordings",
    export="write folded stacks or a pprof profile",
)
FAILURE = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PerftuiError(message)


def main() -> NoReturn:
    # NumPy would start a linear-algebra thread for each core, and nothing here needs one.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(200_000)
    # Compiled loops let go of the interpreter, and must get it back quickly. So must the screen.
    sys.setswitchinterval(0.0002)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # the shell closed it
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    # About the user's regular expressions, such as [[:alpha:]].
    warnings.simplefilter("ignore", FutureWarning)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    sys.stderr.flush()
    # Freeing a large profile piece by piece, or waiting for a cancelled loader, would only delay the prompt.
    os._exit(status)


def run(argv: Sequence[str]) -> int:
    """Runs a command line, and returns its exit code."""
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        cause = ": ".join(map(str, filter(None, (error.filename, error.strerror or error))))
        print(f"perftui: {printable(cause)}", file=sys.stderr)
        return FAILURE
    except (PerftuiError, ImportError) as error:
        print(f"perftui: {printable(str(error))}", file=sys.stderr)
        return FAILURE
    except (MemoryError, RuntimeError) as error:
        # Under `ulimit -v`, a thread's stack can be the first thing that does not fit.
        if isinstance(error, RuntimeError) and str(error) != "can't start new thread":
            raise
        print("perftui: out of memory, or over the limit on threads", file=sys.stderr)
        return FAILURE
    return status


def _dispatch(argv: Sequence[str]) -> int:
    if argv and argv[0] in COMMANDS:
        return _run_command(argv[0], argv[1:])
    parser = whole_parser()
    args = parser.parse_args(argv)
    if args.completion:
        print(shtab.complete(parser, args.completion))
    elif args.version:
        print(f"perftui {version('perftui')}")
    else:
        parser.print_help()
    return 0


def _run_command(name: str, flags: Sequence[str]) -> int:
    parser = _Parser(prog=f"perftui {name}", description=COMMANDS[name])
    command = import_module(f"perftui.app.commands.{name}")
    command.add_arguments(parser)
    return int(command.run(parser.parse_intermixed_args(flags, _settings(name, parser))))


def _settings(name: str, parser: argparse.ArgumentParser) -> argparse.Namespace:
    """perf's settings, parsed as the flags that they stand for. The command line then overrides them."""
    settings = argparse.Namespace()
    for source, flag in configured_flags(name):
        try:
            parser.parse_args([flag], settings)
        except PerftuiError as error:
            raise PerftuiError(f"{source}: {error}") from None
    return settings


def whole_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="perftui", description="A terminal browser for Linux perf.data recordings.")
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("--completion", choices=("bash", "zsh"), help="print a shell completion script")
    commands = parser.add_subparsers(title="commands")
    for name, summary in COMMANDS.items():
        command = import_module(f"perftui.app.commands.{name}")
        command.add_arguments(commands.add_parser(name, help=summary, description=summary))
    return parser
