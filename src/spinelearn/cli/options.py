"""Options that several commands share: the method, its parameters, and how files are read."""

import argparse
import ast
from collections.abc import Iterable
from typing import Any

from spinelearn._utils.checks import option
from spinelearn.learners.methods import METHODS, parameters

VERTEX_DATA = {
    "features": "vertex_features",
    "base_scores": "base_scores",
}  # parameters, and the options that give them


def add_method(parser: argparse.ArgumentParser, default: str | None, shown: str | None = None) -> None:
    """The choice of one method, with its parameters. `shown` describes the default in the help."""
    group = parser.add_argument_group("method")
    help_text = f"one of those listed below (default: {shown or default})"
    group.add_argument("-m", "--method", type=str.lower, choices=METHODS, default=default, metavar="M", help=help_text)
    add_parameters(group)
    parser.epilog = methods_help()


def add_parameters(group: Any) -> None:
    """The options that `method_params` reads."""
    group.add_argument(
        "-P",
        "--param",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the method; may be repeated",
    )
    group.add_argument("--seed", type=int, help="for the randomised parts (default: 0)")
    group.add_argument("-j", "--n-jobs", type=int, metavar="N", help="threads (default: every core)")


def methods_help() -> str:
    lines = ["methods, with their parameters and defaults:"]
    for method in METHODS:
        own = {
            name: value for name, value in parameters(method).items() if name not in ("seed", "n_jobs", *VERTEX_DATA)
        }
        lines.append(f"  {method:21}{' '.join(f'{name}={value}' for name, value in own.items())}".rstrip())
    return "\n".join(lines)


def method_params(arguments: argparse.Namespace) -> dict[str, Any]:
    """The parameters that the options give, by name."""
    common = {name: getattr(arguments, name) for name in ("seed", "n_jobs") if getattr(arguments, name) is not None}
    return common | dict(arguments.param)


def chosen_methods(listed: str, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each parameter goes to the methods that have it."""
    names = list(METHODS)
    if listed != "all":
        names = [option("method", name.strip().lower(), METHODS) for name in listed.split(",")]
    unknown = params.keys() - {"seed", "n_jobs"}.union(*map(parameters, names))
    if unknown:
        raise ValueError(f"none of the methods has a parameter {min(unknown)!r}")
    return {method: {name: value for name, value in params.items() if name in parameters(method)} for method in names}


def refuse_unused_vertex_data(arguments: argparse.Namespace, methods: Iterable[str]) -> None:
    """Refuse --vertex-features or --base-scores if none of `methods` would use it."""
    taken = {name for method in methods for name in parameters(method)}
    for name, attribute in VERTEX_DATA.items():
        if getattr(arguments, attribute) and name not in taken:
            able = " or ".join(method for method in METHODS if name in parameters(method))
            raise ValueError(f"--{attribute.replace('_', '-')} needs the method {able}")


def count(text: str) -> int:
    """The value of an option that is a whole number from 1 up."""
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def share(text: str) -> float:
    """The value of an option such as 95% or 0.95."""
    complaint = argparse.ArgumentTypeError(f"expected a share between 0 and 1, such as 0.9 or 90%, not {text!r}")
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise complaint from None
    if not 0 < value < 1:
        raise complaint
    return value


def named_class(flag: str, text: str, classes: list[Any]) -> Any:
    """The one of `classes` that the option `flag` names."""
    for label in classes:
        if str(label) == text:
            return label
    raise ValueError(f"{flag} is {text!r}, but the classes are {listing(classes) or 'none'}")


def listing(classes: list[Any]) -> str:
    """Classes as a message shows them."""
    return ", ".join(map(repr, classes[:12])) + (f" and {len(classes) - 12:,} more" if len(classes) > 12 else "")


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    name = name.strip().replace("-", "_")
    value = value.strip()
    try:
        return name, ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except (ValueError, SyntaxError):
        return name, value


def add_graph_options(parser: argparse.ArgumentParser) -> None:
    """The options that `inputs.load_graph` reads."""
    add = parser.add_argument_group("reading GRAPH (columns go by name, or by number from 0)").add_argument
    add("--source", metavar="COLUMN", help="one end of each edge")
    add("--target", metavar="COLUMN", help="the other end")
    add("--weight", metavar="COLUMN", help="the edge weights")
    add("--no-weight", dest="weight", action="store_const", const=False, help="ignore any weights")
    add("--bipartite", action=argparse.BooleanOptionalAction, help="whether the two ends are two kinds of vertex")
    add("--id", metavar="COLUMN", help="the vertex attribute, or the column of a feature table, that holds the ids")
    add("--first-id", type=int, choices=(0, 1), help="the id of a matrix's first row")
    add("--graph-format", metavar="NAME", help="edges, adjacency, mtx, graphml, gexf, gml, pajek, sif or adjlist")
    add("--sheet", metavar="NAME", help="the worksheet of GRAPH")
    add("--header", action=argparse.BooleanOptionalAction, help="whether GRAPH has a header row")
    add("--separator", metavar="CHAR", type=_separator, help="of GRAPH's cells: a character, or 'tab'")
    add("--comments", metavar="CHARS", help="characters that start a comment line (default: #%%)")
    add("--verbatim", action="store_true", help="NA, NULL and -1 are ordinary ids and labels, and Red is not red")
    add("--encoding", default="utf-8", help="of text files (default: utf-8)")


def _separator(text: str) -> str:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(text.lower(), text)
