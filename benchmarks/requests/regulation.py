"""The usual job has 1,000 genes, 100 of them regulators, in 5 series of 10 samples."""

import numpy as np

from tests.builders import gene_ids, sets_from_matrix, sets_of
from tests.core.regulation.planted import driven, first_genes, in_series, network_from_matrix


def _planted(scale, lagged=False):
    genes = max(20, round(1000 * scale))
    values, effects = driven(np.random.default_rng(0), genes, min(100, genes // 5), 5, 10, lagged)
    return in_series(values, range(10)), effects


def _infer(lagged):
    def request(scale):
        expression, effects = _planted(scale, lagged)
        return {"expression": expression, "regulators": first_genes(len(effects))}, {}

    return request


def _with_errors(effects):
    rng = np.random.default_rng(1)
    return network_from_matrix(np.where(rng.random(effects.shape) < 0.03, rng.random(effects.shape), effects))


def _rank_regulators(scale):
    expression, effects = _planted(scale)
    known = sets_of({"known": gene_ids(len(effects))[::3]})
    return {"expression": expression, "network": _with_errors(effects), "known": known}, {}


def _network_overlap(scale):
    _, effects = _planted(scale)
    return {"network": _with_errors(effects), "reference": network_from_matrix(effects)}, {}


def _module_patterns(scale):
    expression, effects = _planted(scale)
    return {"expression": expression, "modules": sets_from_matrix(effects > 0)}, {}


REQUESTS = {
    "merlin": _infer(lagged=False),
    "dynamic_network": _infer(lagged=True),
    "rank_regulators": _rank_regulators,
    "network_overlap": _network_overlap,
    "module_patterns": _module_patterns,
}
