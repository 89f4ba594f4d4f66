"""The `spinelearn` command."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from spinelearn import __version__
from spinelearn.cli import build, demo, evaluate, label, stream, study
from spinelearn.cli.labelling import audit, rank, suggest, suspects

COMMANDS = (demo, label, suggest, suspects, audit, rank, stream, evaluate, study, build)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 0 for success, 1 for bad input, 2 for bad usage, 130 for Ctrl-C."""
    parser = Parser(prog="spinelearn", description="Predict the labels of a graph's vertices from a few known ones.")
    parser.add_argument("--version", action="version", version=f"spinelearn {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        summary = str(command.__doc__).splitlines()[0]
        subparser = commands.add_parser(
            command.__name__.rpartition(".")[2],
            help=summary,
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    arguments, rest = parser.parse_known_args(argv)
    if rest and hasattr(arguments, "labels") and not any(word.startswith("-") for word in rest):
        arguments.labels = [*arguments.labels, *rest]  # argparse leaves over the files that follow an option
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        with warnings.catch_warnings(record=True) as caught:  # they come last, and an error stays one line
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("spinelearn: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would complain again
        return 141
    except (OSError, ValueError, TypeError, LookupError, ImportError, MemoryError, ArithmeticError) as error:
        print(f"spinelearn: error: {_one_line(error)}", file=sys.stderr)
        return 1
    for text in dict.fromkeys(_one_line(Warning(warning.message)) for warning in caught):
        print(f"spinelearn: warning: {text}", file=sys.stderr)
    return 0


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    text = " ".join(str(error).split()) or ("out of memory" if isinstance(error, MemoryError) else repr(error))
    return "".join(character if character.isprintable() else "?" for character in text)
