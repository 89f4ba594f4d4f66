"""Lint the docstrings of public names with numpydoc: `python .ci/docstrings.py [MODULE ...]`.

MODULE is a public module, such as spinelearn.bounds, or a part of the source, such as spinelearn.solvers.flow.
Without one, everything public is checked.
"""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpydoc.docscrape import get_doc_object
from numpydoc.validate import validate

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "docs" / "_ext"))

from public_api import MODULES, is_ours, is_property, public_members, public_names

NOT_REQUIRED = {
    "GL01",  # the summary may follow the opening quotes
    "GL02",  # and closing quotes may end its line
    "SS05",  # it may start with a noun
    "ES01",  # an extended summary
    "SA01",  # See Also
    "RT02",  # a single result may have a name
}
NO_EXAMPLE = "EX01"
MISSING_PARAMETERS = "PR01"
NO_RESULT = {"RT01", "YD01"}


def faults(value: Any, is_member: bool) -> Iterator[str]:
    """What the docstring of a function, class, method or property lacks."""
    excused = set(NOT_REQUIRED)
    if is_member or (inspect.isclass(value) and issubclass(value, BaseException)):
        excused.add(NO_EXAMPLE)
    if is_property(value):
        excused |= NO_RESULT
        value = value.fget if isinstance(value, property) else value.func
    try:
        parsed = get_doc_object(value, config={"show_class_members": False})
    except ValueError as error:
        yield f"cannot be parsed: {error}"
        return
    is_record = hasattr(value, "__dataclass_fields__") or hasattr(value, "_fields")
    if is_record and parsed["Attributes"] and not parsed["Parameters"]:
        excused.add(MISSING_PARAMETERS)
    for code, message in validate(parsed)["errors"]:
        if code not in excused:
            yield f"{code} {message}"
    yield from unstated_defaults(value, parsed["Parameters"])


def unstated_defaults(value: Any, documented: list[Any]) -> Iterator[str]:
    """Parameters that have a default, of which the docstring says nothing."""
    parameters = inspect.signature(value).parameters if documented else {}
    for entry in documented:
        for name in entry.name.split(", "):
            has_default = name in parameters and parameters[name].default is not inspect.Parameter.empty
            if has_default and "default" not in entry.type and "optional" not in entry.type:
                yield f'Parameter "{name}" should state its default, as in "k : int, default=10"'


def targets() -> Iterator[tuple[str, str, str, Any, bool]]:
    """(public module, defining module, name, object, whether it is a member) for all that needs a docstring."""
    for module in MODULES:
        for name, value in public_names(module).items():
            if is_ours(value):
                yield module, value.__module__, name, value, False
            if inspect.isclass(value):
                for member, owner in public_members(value):
                    if is_ours(owner):
                        yield module, owner.__module__, f"{owner.__name__}.{member}", getattr(owner, member), True


def main(wanted: list[str]) -> int:
    checked = set()
    failed = 0
    for module, source, name, value, is_member in targets():
        is_wanted = not wanted or any(part == module or f"{source}.".startswith(f"{part}.") for part in wanted)
        if is_wanted and (source, name) not in checked:
            checked.add((source, name))
            found = list(faults(value, is_member))
            failed += bool(found)
            for fault in found:
                print(f"{source}: {name}: {fault}")
    print(f"{len(checked) - failed} of {len(checked)} public docstrings pass")
    return 1 if failed or not checked else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
