"""Every algorithm, by name. Modules are imported on first use, so that naming them costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING

from genetempo.core.errors import InputError

if TYPE_CHECKING:
    from genetempo.core.algorithm import Algorithm

CATALOGUE = {
    "sample_qc": "genetempo.core.preparation.sample_qc",
    "prepare": "genetempo.core.preparation.prepare",
    "select_samples": "genetempo.core.preparation.select_samples",
    "map_ids": "genetempo.core.preparation.map_ids",
    "select_genes": "genetempo.core.preparation.select_genes",
    "compare_conditions": "genetempo.core.preparation.compare_conditions",
    "ectdisa": "genetempo.core.modules.ectdisa",
    "tdisa": "genetempo.core.modules.tdisa",
    "ecisa": "genetempo.core.modules.ectdisa",
    "isa": "genetempo.core.modules.tdisa",
    "enrich": "genetempo.core.enrichment.enrich",
    "simulate_modules": "genetempo.core.modules.simulate",
    "score_modules": "genetempo.core.modules.recovery",
}


def find(name: str) -> "Algorithm":
    if name not in CATALOGUE:
        message = f"There is no algorithm {name!r}. Choose from: {', '.join(CATALOGUE)}."
        raise InputError("unknown_algorithm", message, pointer="/algorithm")
    found: Algorithm = getattr(import_module(CATALOGUE[name]), name)
    return found


def algorithms() -> "list[Algorithm]":
    return [find(name) for name in CATALOGUE]
