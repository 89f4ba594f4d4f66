"""What is public. The reference pages and the docstring lint both read it from here."""

import functools
import inspect
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import Any

# Every name in the `__all__` of these modules is public, and so are its methods and properties without an underscore.
MODULES = [
    "spinelearn",
    "spinelearn.generators",
    "spinelearn.kernels",
    "spinelearn.bounds",
    "spinelearn.semi_supervised",
    "spinelearn.node_classification",
    "spinelearn.segmentation",
    "spinelearn.river",
    "spinelearn.dask",
    "spinelearn.study",
    "spinelearn.study.plots",
    "spinelearn.reference",
]


def public_names(module_name: str) -> dict[str, Any]:
    """The module's public objects by name, without those that are modules themselves."""
    module = pkgutil.resolve_name(module_name)
    if hasattr(module, "__all__"):
        names = module.__all__
    else:
        names = [name for name, value in vars(module).items() if inspect.getmodule(value) is module and name[0] != "_"]
    objects = {name: getattr(module, name) for name in names}
    return {name: value for name, value in objects.items() if not isinstance(value, ModuleType)}


def is_ours(value: Any) -> bool:
    """Whether this project defines the class or function."""
    return getattr(value, "__module__", "").partition(".")[0] == "spinelearn"


def is_property(value: Any) -> bool:
    return isinstance(value, property | functools.cached_property)


def public_members(cls: type) -> Iterator[tuple[str, type]]:
    """Each public method and property that this project gives a class, with the base that documents it.

    An override without a docstring shares that of its base.
    """
    for name in dir(cls):
        owners = [base for base in cls.__mro__ if name in vars(base)]
        if name.startswith("_") or not owners or not is_ours(owners[0]):
            continue
        member = getattr(owners[0], name, None)
        if is_property(member) or (inspect.isroutine(member) and is_ours(member)):
            documented = [base for base in owners if getattr(base, name).__doc__]
            yield name, (documented or owners)[0]


@functools.cache
def spellings() -> dict[str, str]:
    """The full name for each way in which the manual may spell a public one. Earlier modules win."""
    targets: dict[str, str] = {}
    for module in MODULES:
        for name, value in public_names(module).items():
            full = f"{module}.{name}"
            short = full.removeprefix("spinelearn.")
            for spelling in (name, full, short, f"sl.{short}", short.removeprefix("study.")):
                targets.setdefault(spelling, full)
            for member, _ in public_members(value) if inspect.isclass(value) else ():
                targets.setdefault(f"{name}.{member}", f"{full}.{member}")
    return targets
