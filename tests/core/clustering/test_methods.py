import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import genetempo
from genetempo.core.clustering.centroids import fuzzifier
from genetempo.core.clustering.grouping import average_linkage, greedy_cliques
from genetempo.core.clustering.iterative import ihc_labels, ipc_labels
from genetempo.core.clustering.markov import mcl_labels
from genetempo.core.clustering.mixture import fit_mixture, quadratic_terms
from genetempo.core.preparation.correlation import z_scores
from tests.builders import course
from tests.core.clustering import naive
from tests.core.clustering.courses import labels_of, walks
from tests.core.clustering.table1 import MCL, SUBJECTS, subject_course
from tests.needs import shared

BARE = {"resamples": 0, "test": False}
SMALL = st.builds(walks, st.integers(0, 1000), st.integers(1, 200), st.integers(4, 12))
ALPHAS = st.sampled_from([0.3, 0.7, 0.9])


def same(a, b):
    return np.array_equal(naive.by_first_gene(a), naive.by_first_gene(b))


@given(SMALL, ALPHAS)
def test_the_first_step_is_scipys_average_linkage_cut(values, alpha):
    rows = naive.units(values, "pearson")
    assert same(average_linkage(rows, alpha), naive.linkage_cut(rows, alpha))


@given(SMALL, ALPHAS, st.sampled_from(["pearson", "spearman"]))
def test_cliques_match_their_definition_ties_included(values, alpha, correlation):
    rows = naive.units(values, correlation)
    assert same(greedy_cliques(rows, alpha), naive.cliques(rows, alpha))


@pytest.mark.parametrize(("ours", "twin"), [(ihc_labels, naive.ihc), (ipc_labels, naive.ipc)])
@pytest.mark.parametrize("seed", range(3))
def test_the_rounds_match_their_definition(ours, twin, seed):
    values = walks(seed, 500, 10)
    assert same(ours(values, 0.75, "pearson"), twin(values, 0.75, "pearson"))


@pytest.mark.parametrize("cluster", [ihc_labels, ipc_labels])
@given(SMALL, ALPHAS)
def test_no_two_centres_reach_alpha(cluster, values, alpha):
    labels = cluster(values, alpha, "spearman")
    centres = naive.units(np.array([values[labels == c].sum(axis=0) for c in range(labels.max() + 1)]), "spearman")
    assert np.triu(centres @ centres.T, 1).max() < alpha - 1e-9


@pytest.mark.parametrize(
    ("genes", "times", "correlation"),
    [(1, 5, "pearson"), (64, 8, "pearson"), (201, 9, "spearman"), (500, 5, "spearman")],
)
def test_mcl_matches_dense_matrices(genes, times, correlation):
    values = walks(1, genes, times)
    assert same(mcl_labels(values, 0.7, correlation, converge=True), naive.mcl(values, 0.7, correlation))


def test_mcl_matches_dense_matrices_where_columns_soon_become_the_same():
    values = genetempo.simulate_clusters(n_genes=500, n_clusters=8, sigma=0.6).expression.values
    assert same(mcl_labels(values, 0.7, "pearson", converge=True), naive.mcl(values, 0.7, "pearson"))


def test_mcl_does_not_stop_before_the_flow_has_moved():
    values = np.random.default_rng(0).normal(size=(200, 4))
    assert same(mcl_labels(values, 0.7, "spearman"), naive.mcl(values, 0.7, "spearman"))


@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_papers_table_1(subject):
    expression = subject_course(shared, subject)
    found = genetempo.mcl(expression).quality.frame.row(0, named=True)
    for name, published in MCL[subject].items():
        assert found[name] == pytest.approx(published, abs=0.003 if name == "davies_bouldin" else 0.001)
    for method in (genetempo.ipc, genetempo.ihc):
        result = method(expression, **BARE)
        found = result.quality.frame.row(0, named=True)
        assert sorted(result.modules.members) == list(range(3000))
        assert 55 <= found["clusters"] <= 145
        assert 0.67 <= found["wcc_mean"] <= 0.74
        assert found["bcc_max"] <= 0.7
    assert 1.4 <= found["power_law_exponent"] <= 1.75


def test_kmeans_ends_at_a_fixed_point_as_good_as_scikit_learns():
    values = z_scores(walks(0, 600))
    labels = labels_of(genetempo.kmeans(course(values), k=6, **BARE).modules)
    distances = ((values[:, None] - [values[labels == c].mean(axis=0) for c in range(6)]) ** 2).sum(axis=2)
    assert np.array_equal(distances.argmin(axis=1), labels)
    assert distances.min(axis=1).sum() < 1.005 * KMeans(6, n_init=10, random_state=0).fit(values).inertia_


def test_pooled_kmeans_holds_every_gene_once_for_each_k():
    result = genetempo.kmeans(course(walks(0)), k=4, pooled=True, resamples=2, test=False)
    summary = result.module_summary.frame
    assert summary["k"].to_list() == [1, 2, 2, 3, 3, 3, 4, 4, 4, 4]
    assert (np.bincount(result.modules.members) == 4).all()
    assert summary["stability"][0] == 1


def test_fuzzy_memberships_satisfy_bezdeks_equations():
    values = z_scores(walks(0, 400))
    result = genetempo.fuzzy_cmeans(course(values), k=5, **BARE)
    table, m = result.memberships.frame, result.params["m"]
    shares = table.drop("gene").to_numpy()
    centres = shares.T**m @ values / (shares**m).sum(axis=0)[:, None]
    closeness = ((values[:, None] - centres) ** 2).sum(axis=2) ** (-1 / (m - 1))
    assert shares == pytest.approx(closeness / closeness.sum(axis=1, keepdims=True), abs=2e-3)
    assert np.array_equal(shares.argmax(axis=1), labels_of(result.modules))
    assert result.modules.to_frame().sort("gene")["score"].to_numpy() == pytest.approx(shares.max(axis=1))
    assert m == pytest.approx(fuzzifier(400, 9), abs=1e-3)


def test_too_soft_a_fuzzifier_is_a_caution():
    result = genetempo.fuzzy_cmeans(course(np.random.default_rng(0).normal(size=(200, 12))), k=4, m=4, **BARE)
    assert "no_fuzzy_structure" in [note.code for note in result.notes if note.caution]


def test_the_mixture_follows_scikit_learn_from_the_same_start():
    values, labels = walks(0, 400, 5), np.arange(400) % 3
    labels[values[:, -1] > 1] = 0
    groups = [values[labels == c] for c in range(3)]
    peer = GaussianMixture(
        3,
        reg_covar=0.1,
        weights_init=np.bincount(labels) / 400,
        means_init=[rows.mean(axis=0) for rows in groups],
        precisions_init=[np.linalg.inv(np.cov(rows.T, bias=True) + 0.1 * np.eye(5)) for rows in groups],
        random_state=0,
    ).fit(values)
    ours = fit_mixture(quadratic_terms(values), labels, 0.1)
    assert ours.log_likelihood == pytest.approx(400 * peer.lower_bound_)
    assert ours.aic == pytest.approx(peer.aic(values), abs=1)
    assert pytest.approx(peer.predict_proba(values), abs=0.05) == ours.posteriors.T


@pytest.mark.parametrize(
    ("name", "params"),
    [("ihc", {}), ("ipc", {}), ("mcl", {}), ("gmm", {"max_k": 7}), ("kmeans", {"k": 4}), ("fuzzy_cmeans", {"k": 4})],
)
def test_simulated_clusters_are_recovered(name, params):
    data = genetempo.simulate_clusters(n_genes=400, n_times=8, n_clusters=4)
    result = getattr(genetempo, name)(data.expression, **params, **BARE)
    assert adjusted_rand_score(labels_of(data.truth), labels_of(result.modules)) > 0.98
