"""Every algorithm, by name. Modules are imported on first use, so that naming them costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING

from genetempo.core.errors import InputError

if TYPE_CHECKING:
    from genetempo.core.algorithm import Algorithm

SUBJECTS = [
    import_module(f"genetempo.core.{name}")
    for name in ("preparation", "modules", "clustering", "enrichment", "networks", "regulation", "mechanisms")
]
"""Packages with a `TITLE`, and `ALGORITHMS`: the file that holds each of theirs."""

CATALOGUE = {name: f"{subject.__name__}.{file}" for subject in SUBJECTS for name, file in subject.ALGORITHMS.items()}


def find(name: str) -> "Algorithm":
    if name not in CATALOGUE:
        message = f"There is no algorithm {name!r}. Choose from: {', '.join(CATALOGUE)}."
        raise InputError("unknown_algorithm", message, pointer="/algorithm")
    found: Algorithm = getattr(import_module(CATALOGUE[name]), name)
    return found


def algorithms() -> "list[Algorithm]":
    return [find(name) for name in CATALOGUE]
