from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import genetempo
from genetempo.core.modules.partition import partition_modules
from genetempo.core.modules.summary import shape_of, summarise
from genetempo.core.modules.windows import refit
from genetempo.core.preparation.profiles import profiles
from tests.builders import as_matrix, course
from tests.core.modules import naive


def test_planted_modules_are_recovered_without_gene_sets():
    """An independent implementation scored a cell F1 of 0.64."""
    f1 = []
    for seed in range(20):
        data = genetempo.simulate_modules(seed=seed)
        result = genetempo.tdisa(data.expression)
        f1.append(genetempo.score_modules(result.modules, data.truth).scores.frame["cell_f1"].item())
    assert result.enrichment is None
    assert result.notes[0].code == "modules_untested"
    assert np.mean(f1) >= 0.6


def test_yeast_modules_meet_their_thresholds_and_are_distinct(yeast, yeast_go):
    result = genetempo.tdisa(yeast, yeast_go)
    modules = result.modules
    assert modules.scores.min() >= 0.9 - 1e-5
    cells = modules.sizes * modules.active.sum(axis=1)
    assert list(cells) == sorted(cells, reverse=True)
    assert max(naive.jaccard(a, b) for a, b in combinations(as_matrix(modules, yeast.genes), 2)) < 0.5
    assert result.enrichment.frame.equals(genetempo.enrich(modules, yeast_go).enrichment.frame)


def test_isa_recovers_two_overlapping_biclusters():
    values = np.random.default_rng(0).normal(size=(1000, 20))
    values[:40, [0, 5, 9]] += 6
    values[30:70, [2, 12, 17]] += 6
    expression = course(values)
    modules = genetempo.isa(expression, tau_time=1.5, tau_gene=3).modules
    found = {
        (tuple(np.flatnonzero(genes)), tuple(np.flatnonzero(times)))
        for genes, times in zip(as_matrix(modules, expression.genes), modules.active, strict=True)
    }
    assert {(tuple(range(40)), (0, 5, 9)), (tuple(range(30, 70)), (2, 12, 17))} <= found


@pytest.mark.parametrize(
    ("profile", "shape", "peak"),
    [
        ([0, 3, 1, 0.2, 0, 0.1], "early peak", 1),
        ([0, 0, -0.1, -1, -3, 0], "late dip", 4),
        ([0, 2.5, 3, 2.8, 3.1, 2.9], "sustained up", 4),
        ([3, 2.6, 2.7, 1.5, 0.7, 0], "falling", 5),
        ([0, 1, 0, -1, 0, 1.1, 0], "oscillating", 5),
        ([1, 1, 1], "flat", 0),
    ],
)
def test_shapes(profile, shape, peak):
    assert shape_of(np.array(profile, float), 0, len(profile)) == (shape, peak)


def one_module(profile, centre, **samples):
    return partition_modules(profiles(course(np.array([profile], float), **samples), centre=centre), np.zeros(1, int))


@pytest.mark.parametrize(("ratios", "shape"), [(True, "sustained up"), (False, "falling")])
def test_only_ratios_start_from_zero(ratios, shape):
    module = one_module([9, 8.8, 8.6, 8.4, 8.2, 8], centre=False)
    assert summarise(module, None, ratios=ratios).frame["shape"].item() == shape


def test_a_centred_profile_does_not_start_from_its_mean():
    module = replace(one_module([9, 8, 7, 6, 5, 0, 0, 0, 0, 0], centre=True), active=np.arange(10) < 4)
    assert summarise(module, None, ratios=True).frame["shape"].item() == "falling"


def test_the_peak_is_named_with_its_series():
    module = one_module([0, 1, 0, 0, 0, 0, 3, 0], True, times=[0, 1, 2, 3] * 2, condition=["a"] * 4 + ["b"] * 4)
    assert summarise(module, None).frame.select("peak_series", "peak_time").row(0) == ("b", 2)


@pytest.mark.parametrize(("outside_sd", "expected"), [(2.0, range(2, 10)), (0.1, range(4, 10))])
@pytest.mark.parametrize("start", [range(4, 10), range(4, 13)])
def test_a_refitted_window_covers_agreement_but_not_noise_or_silence(start, outside_sd, expected):
    rng = np.random.default_rng(0)
    members = rng.normal(0, outside_sd, (40, 14))
    members[:, 2:10] = rng.normal([0, 0, 2, 3, 2, -2, -3, -2], 0.1, (40, 8))
    active = np.isin(np.arange(14), start)
    assert list(np.flatnonzero(refit(members, active, np.array([0, 14]), np.array([6])))) == list(expected)
