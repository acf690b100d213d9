"""Modules, networks and regulators from time-course gene expression.

    course = genetempo.read("counts.tsv", kind="expression", samples="sheet.csv")
    result = genetempo.ectdisa(course, genetempo.read("go.gmt", kind="gene_sets"))
    result.module_summary.to_frame()

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import Any

from genetempo.core.catalogue import CATALOGUE

_HOMES = {
    "read": "genetempo.core.formats",
    "write": "genetempo.core.formats",
    "InputError": "genetempo.core.errors",
    "Result": "genetempo.core.result",
    "pipeline": "genetempo.core.pipelines.runner",
    "Study": "genetempo.core.pipelines.study",
    "save": "genetempo.reports.folder",
    **dict.fromkeys(
        ("Expression", "GeneSets", "Modules", "Network", "Ontology", "SampleSheet", "Table"), "genetempo.core.kinds"
    ),
    **CATALOGUE,
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("genetempo")
    if name not in _HOMES:
        raise AttributeError(f"module 'genetempo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
