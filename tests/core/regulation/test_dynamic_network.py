from dataclasses import replace
from itertools import combinations
from math import perm

import numpy as np
import polars as pl
import pytest

import genetempo
from genetempo import InputError
from genetempo.core.preparation.correlation import z_scores
from genetempo.core.preparation.series import sample_profiles
from genetempo.core.regulation import dynamics, gibbs
from genetempo.core.regulation.transitions import DECAYS, NOISES, Transitions
from tests.core.regulation import kinetics
from tests.core.regulation.planted import (
    NULLS,
    PLANTED,
    aupr,
    codes,
    dream4,
    driven,
    first_genes,
    in_batches,
    in_series,
    network_from_matrix,
    pairs,
    untimed,
)
from tests.needs import shared


def test_the_sampler_matches_an_enumeration_of_all_models():
    course = sample_profiles(in_series(driven(np.random.default_rng(0), 4, 3, 2, 8, True, noise=1)[0], range(8)))
    transitions = replace(Transitions.of(course), stimuli=np.ones((1, 14), np.float32).cumsum(axis=1) // 8)
    data = dynamics.regressions(z_scores(course.values), np.arange(4), transitions)
    x, y, owners = data.by_model[5].astype(float), data.responses[3, :, 5], [*range(4)] * 3 + [4]

    def terms(chosen):
        gram = x[:, chosen].T @ x[:, chosen] + gibbs.RIDGE * np.eye(len(chosen))
        return y @ y - y @ x[:, chosen] @ np.linalg.solve(gram, y @ x[:, chosen]), np.linalg.det(gram / gibbs.RIDGE)

    exact = np.zeros(6)
    for size in range(5):
        for chosen in map(list, combinations(range(13), size)):
            if len(held := {owners[u] for u in chosen} - {3}) == size:
                residual, determinant = terms(chosen)
                exact[[*held, 5]] += perm(gibbs.SLOTS, size) * 0.05**size * residual**-6.5 / np.sqrt(determinant)

    odds, slots = np.where(np.arange(64) < 13, 0.05, 0).astype(np.float32), np.full((4, gibbs.SLOTS), -1)
    tally = gibbs.Tally(np.zeros(64), *np.zeros((2, 4, 4), np.float32))
    gibbs.draw_inputs(
        data, np.array([3]), np.full(4, 5), odds, slots, np.random.default_rng(0).random((4, 50_000)), tally
    )
    assert tally.edges[3] == pytest.approx(exact[:4] / exact[5], abs=0.01)

    slots[3], (residuals, determinants) = [12, -1, 0, 5, -1], np.empty((2, 4, transitions.models))
    gibbs.fit_models(data, slots, residuals, determinants)
    assert (residuals[3, 5], determinants[3, 5]) == pytest.approx(terms([12, 0, 5]), rel=1e-4)


def test_whitening_suits_a_decaying_gene_measured_with_error_at_uneven_times():
    times = np.array([0, 1, 1.5, 2.5, 6, 7, 15])  # the median step is 1
    decay, course = DECAYS[1], sample_profiles(in_series(np.arange(7.0).reshape(1, 1, 7), times))
    model = Transitions.of(course).kinetics[len(NOISES) + 1]
    usual = np.exp(-2 * decay)
    covariance = 0.5 * np.exp(-decay * np.abs(times - times[:, None])) / (1 - usual) + 0.5 * np.eye(7) / (1 + usual)
    operator = model.whiten @ (np.eye(7)[1:] - model.kept[:, None] * np.eye(7)[:-1])
    assert np.linalg.eigvalsh(operator @ covariance @ operator.T) == pytest.approx([0, 1, 1, 1, 1, 1], abs=1e-5)
    assert operator @ np.ones(7) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("name", ["one series of 50", "5 series of 12", "20 series of 3"])
def test_planted_edges_pass_in_the_right_direction_with_their_effects(name):
    expression, effects = PLANTED[name](np.random.default_rng(0), True)
    network = genetempo.dynamic_network(expression).network
    truth, passed = pairs(network_from_matrix(effects)), pairs(network, passing=True)
    assert len(passed & truth) > 0.9 * len(truth)
    assert len(passed - truth) < 0.25 * len(passed)
    rows = network.edges.filter("significant")["source", "target", "coefficient"].rows()
    ratios = [c / effects[int(a[1:]), int(b[1:])] for a, b, c in rows if (a, b) in truth]
    assert min(ratios) > 0
    assert np.median(ratios) == pytest.approx(1 / (1 - 0.4), rel=0.2)  # targets keep 0.4 of their value
    assert network.edges["fdr"].is_sorted()
    assert network.edges["weight"].is_between(0, 1).all()


@pytest.mark.parametrize("name", [name for name in NULLS if "without times" not in name])
def test_independent_genes_support_no_network(name):
    results = [genetempo.dynamic_network(NULLS[name](np.random.default_rng(s), 40), rounds=6) for s in range(3)]
    assert [result.notes[0].code for result in results].count("no_supported_network") >= 2


def test_an_unlikely_edge_never_passes_though_the_null_has_none():
    for seed in range(12):  # with a stimulus for each of 20 series, some nulls give regulators no odds at all
        expression, effects = PLANTED["20 series of 3"](np.random.default_rng(seed), True)
        network = genetempo.dynamic_network(expression, first_genes(15), seed=seed).network
        passed = pairs(network, passing=True)
        assert len(passed - pairs(network_from_matrix(effects))) < 0.15 * len(passed)


def test_a_pulse_that_begins_late_is_not_blamed_on_a_regulator():
    rng, times = np.random.default_rng(0), np.arange(13)
    onsets = rng.integers(1, 8, (30, 4, 1))
    values = rng.normal(0, 1.5, onsets.shape) * ((times > onsets) & (times <= onsets + 4))
    values += rng.normal(0, 0.1, values.shape)
    for step in times[1:]:
        values[..., step] += 0.5 * values[..., step - 1]
    assert genetempo.dynamic_network(in_series(values, times), null_runs=0).network.edges["weight"].sum() < 5


def test_edges_pass_among_replicates_with_large_shared_courses_and_batches():
    rng = np.random.default_rng(0)
    values, effects = driven(rng, 60, 12, 12, 10, lagged=True)
    passed = pairs(genetempo.dynamic_network(in_batches(rng, values), first_genes(12)).network, passing=True)
    truth = pairs(network_from_matrix(effects))
    assert len(passed & truth) > 0.8 * len(truth)
    assert len(passed - truth) < 0.15 * len(passed)


def test_34_replicates_of_t_cells_support_a_network():
    folder = shared("data/tcell")
    expression = genetempo.read(folder / "tcell34_expression.tsv", samples=folder / "tcell34_samples.tsv")
    result = genetempo.dynamic_network(expression)
    assert result.network.edges["significant"].any()
    assert result.fdr.frame.filter(weight=0.9)["null_edges"].item() < 10


def test_series_that_are_made_up_from_names_are_noted():
    expression = NULLS["replicated responses"](np.random.default_rng(0), 10)
    unnamed = replace(expression, samples=expression.samples.with_columns(replicate=pl.lit(None, pl.String)))
    assert "series_by_name" in codes(genetempo.dynamic_network(unnamed, null_runs=0))
    assert "series_by_name" not in codes(genetempo.dynamic_network(expression, null_runs=0))


@pytest.mark.parametrize("simulate", [kinetics.linear, kinetics.saturating])
def test_it_beats_lagged_correlation_on_logs_at_uneven_times(simulate):
    expression, effects = simulate(50)
    ours = genetempo.dynamic_network(expression, first_genes(20), null_runs=0).network
    truth = network_from_matrix(effects)
    assert aupr(ours, truth) > 1.2 * aupr(kinetics.lagged_correlation(expression, 20), truth)


def test_dream4():
    areas = [aupr(genetempo.dynamic_network(e, null_runs=0).network, truth) for e, truth in map(dream4, range(1, 6))]
    assert np.mean(areas) >= 0.3


def test_threads_column_order_and_the_unit_of_time_change_nothing():
    expression = kinetics.linear(0, genes=30, regulators=6)[0]
    other = replace(expression, samples=expression.samples.with_columns(pl.col("time") * 64))
    other = other.take_samples(np.random.default_rng(0).permutation(len(other.samples)))
    first, second = genetempo.dynamic_network(expression, threads=1), genetempo.dynamic_network(other, threads=3)
    assert first.network.edges["source", "target", "weight"].equals(second.network.edges["source", "target", "weight"])


def test_samples_outside_series_are_left_out_and_edges_are_capped():
    expression = kinetics.linear(0, genes=30, regulators=6)[0]
    times = pl.when(pl.col("sample") != "s3").then("time")
    result = genetempo.dynamic_network(replace(expression, samples=expression.samples.with_columns(times)), max_edges=7)
    assert {"lone_samples_left_out", "edges_capped"} <= codes(result)
    assert len(result.network.edges) == 7


def test_noiseless_and_repeated_genes_give_finite_weights():
    values = driven(np.random.default_rng(0), 20, 4, 3, 30, True, noise=0)[0]
    values[1], values[19] = values[0], np.arange(3)[:, None]
    edges = genetempo.dynamic_network(in_series(values, range(30)), null_runs=1).network.edges
    assert edges["coefficient"].is_finite().all()
    assert edges["weight"].max() > 0.99


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (in_series(np.ones((3, 2, 4)), range(4)), "at least 8 transitions .* there are 6"),
        (in_series(np.ones((3, 1, 2002)), range(2002)), "at most 2,000 transitions"),
        (untimed(np.ones((3, 20))), "No time is known"),
    ],
)
def test_refusals_say_what_to_change(expression, message):
    with pytest.raises(InputError, match=message):
        genetempo.dynamic_network(expression)
