"""Check a reader against the corpus of real forms, whose `expected.json` gives the right reading of each file."""

import json

import numpy as np
import pytest

import genetempo
from genetempo.core.errors import InputError
from genetempo.core.ids import match_ids
from tests.needs import SHARED, shared

EXPECTED = "data/forms/expected.json"
COMPANIONS = {"sample_sheet": "samples", "ontology": "ontology", "id_map": "id_map"}


def cases():
    """Parameters for a test. Without the corpus there is one, which `check` skips with the reason."""
    if not (SHARED / EXPECTED).exists():
        return [pytest.param(None, id="corpus")]
    return [pytest.param(case, id=case["id"]) for case in json.loads((SHARED / EXPECTED).read_bytes())["cases"]]


def check(case, load):
    """`load(files, kind, companions, options)` returns the data with its reading, or raises InputError.

    `files` is a list of paths, and `companions` has a path for any of `samples`, `ontology` and `id_map`.
    """
    folder = shared(EXPECTED).parent
    given = {name: folder / file for name, file in case.get("with", {}).items()}
    companions = {COMPANIONS[name]: path for name, path in given.items() if name in COMPANIONS}
    arguments = [folder / file for file in case["files"]], case["kind"], companions, case.get("options", {})
    if "refuse" in case:
        with pytest.raises(InputError) as refusal:
            load(*arguments)
        assert tells(refusal.value, case["refuse"]), (refusal.value.code, refusal.value.message, refusal.value.lines)
        return
    data = load(*arguments)
    assert (data.kind, data.reading.format) == (case["kind"], case["format"])
    for wanted in case.get("must_report", []):
        assert any(tells(note, wanted) for note in data.notes), (wanted, data.notes)
    for fact, expected in case["expect"].items():
        if fact == "set_overlap":
            assert overlap(data, genetempo.read(given["gene_sets"], "gene_sets")) == expected
        elif (fact, expected) != ("samples", None):
            assert FACTS[fact](data, expected) == (pytest.approx(expected) if fact == "sum" else expected), fact


def tells(told, wanted):
    return (
        told.code == wanted["cause"]
        and all(text in told.message for text in wanted["mentions"])
        and list(told.lines) == wanted.get("lines", list(told.lines))
    )


def overlap(expression, gene_sets):
    found = match_ids(gene_sets.genes, expression.genes) >= 0
    return dict(zip(gene_sets.ids, np.bincount(gene_sets.owners, found[gene_sets.members]), strict=True))


def cells(data, expected):
    def value(gene, sample):
        column = sample if isinstance(sample, int) else data.samples["sample"].index_of(sample)
        number = data.values[data.genes.index_of(gene), column]
        return None if np.isnan(number) else pytest.approx(number)

    return [[gene, sample, value(gene, sample)] for gene, sample, _ in expected]


def weights(network):
    """By both ends, and for an undirected edge either way round."""
    found = {}
    for source, target, weight, directed in network.edges.select("source", "target", "weight", "directed").rows():
        found |= {(source, target): weight} if directed else {(source, target): weight, (target, source): weight}
    return found


def sample_column(name):
    return lambda data, _: data.samples[name].to_list() if data.samples[name].count() else None


# Each gives what the data has in the place of the expected value.
FACTS = {
    "shape": lambda data, _: data.report["shape"],
    "first_genes": lambda data, genes: data.genes[: len(genes)].to_list(),
    **{f"{name}s": sample_column(name) for name in ("sample", "time", "condition", "replicate", "subject")},
    "time_unit": lambda data, _: data.report["time_unit"],
    "cells": cells,
    "missing": lambda data, _: data.report["missing"],
    "sum": lambda data, _: np.nansum(data.values),
    "gene_names": lambda data, names: {gene: data.gene_info["gene_name"][data.genes.index_of(gene)] for gene in names},
    "n_sets": lambda data, _: len(data),
    "n_genes": lambda data, _: data.report["shape"][1],
    "sizes": lambda data, _: dict(zip(data.ids, data.sizes, strict=True)),
    "contains": lambda data, pairs: [[id, gene] for id, gene in pairs if gene in data.to_dict()[id]],
    "lacks": lambda data, pairs: [[id, gene] for id, gene in pairs if gene not in data.to_dict()[id]],
    "n_terms": lambda data, _: len(data.terms),
    "obsolete": lambda data, _: data.related("obsolete")["term"].to_list(),
    "alt_ids": lambda data, _: dict(data.related("alt_id").select("term", "parent").rows()),
    "ancestors": lambda data, terms: {term: sorted(data.ancestors()[term]) for term in terms},
    "n_nodes": lambda data, _: len(data.nodes),
    "n_edges": lambda data, _: len(data.edges),
    "n_directed": lambda data, _: data.edges["directed"].sum(),
    "has_edges": lambda data, edges: [
        [a, b, w and weights(data)[a, b]] for a, b, w in edges if (a, b) in weights(data)
    ],
    "lacks_edges": lambda data, edges: [[a, b] for a, b in edges if (a, b) not in weights(data)],
}
