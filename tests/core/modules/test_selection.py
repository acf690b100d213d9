"""Calibration and selection against brute force, on the candidates of a real search."""

import numpy as np
import pytest

import genetempo
from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.calibration import Calibration, Null
from genetempo.core.modules.parameters import Settings
from genetempo.core.modules.search import Candidates, Search
from genetempo.core.modules.selection import select_greedily
from tests.builders import as_matrix, course, gene_ids, sets_from_matrix, sets_of
from tests.core.modules import naive

PAPER_GRID = [step / 20 for step in range(1, 11)]


def search(expression, **settings):
    fixed = {"allow_inverted": False, "centre": None, "seeding": "thorough", "max_seeds": 1600, "min_size": 10}
    settings = Settings(method="cosine", window=3, contiguous=True, max_fraction=0.25, seed=0, **fixed, **settings)
    searching = Search(expression, settings)
    found = Candidates(**searching.merge(map(searching.run, searching.parts)))
    genes, members = searching.course.genes, searching.members(found, np.arange(len(found.sizes)))
    return genes, found, naive.from_bits(members, len(genes)), searching.last_steps(found)


def calibrate(annotation, modules, permutations):
    calibration = Calibration(annotation, naive.as_bits(modules).__getitem__, modules.sum(axis=1), permutations, seed=0)
    return calibration, *calibration.merge(map(calibration.run, calibration.parts))


@pytest.mark.parametrize(
    ("n_genes", "n_candidates", "largest"), [(90, 7, 80), (700, 1100, 60), (600, 40, 590), (2000, 30, 1900)]
)
def test_hits_and_maxima_equal_brute_force(n_genes, n_candidates, largest):
    rng = np.random.default_rng(n_genes)
    modules = np.array([rng.permutation(n_genes) < n for n in np.sort(rng.integers(3, largest, n_candidates))])
    sets = np.array([rng.permutation(n_genes) < n for n in rng.integers(5, largest, 14)])
    sets = np.vstack([sets, modules[-2:], modules[-1:], np.ones(n_genes, bool)])  # strong, repeated, and everything
    parents = np.logical_or.accumulate(sets[:8] & (rng.random((8, n_genes)) < 0.5) | sets[0])  # as an ontology has
    sets = np.vstack([sets, parents, parents[2] | sets[9], modules[-1] | sets[1]])
    annotation = Annotation.cut(sets_from_matrix(sets), gene_ids(n_genes))
    calibration, hits, null = calibrate(annotation, modules, 6)

    expected = naive.evidence(modules, sets)
    for row, a, b in zip(expected, hits.offsets[:-1], hits.offsets[1:], strict=True):
        listed = np.repeat(hits.evidence[a:b], hits.copies[hits.sets[a:b]])
        assert np.sort(listed) == pytest.approx(np.sort(row[row > calibration.bar]), rel=1e-9)
    maxima = [naive.evidence(modules[:, owners[:-1]], sets).max() for owners in calibration.shuffles[1:]]
    assert null.maxima == pytest.approx(np.sort(maxima), rel=1e-9)


@pytest.mark.parametrize("permutations", [19, 20, 39, 199, 999])
def test_the_cutoff_is_where_p_adj_reaches_five_percent(permutations):
    null = Null(np.sort(np.random.default_rng(0).integers(0, 300, permutations) / 10))  # with ties
    evidence = np.arange(0, 320) / 10
    assert null.p_adj(evidence) == pytest.approx(
        [(1 + (null.maxima >= e).sum()) / (permutations + 1) for e in evidence]
    )
    assert np.array_equal(evidence > null.cutoff, null.p_adj(evidence) <= 0.05)


@pytest.mark.parametrize("seed", range(3))
def test_greedy_selection_equals_its_definition(seed):
    simulated = genetempo.simulate_modules(n_genes=400, seed=seed)
    genes, found, modules, steps = search(simulated.expression, tau_time=[0.2, 0.5], tau_gene=[0.1, 0.3], rounds=3)
    planted = list(simulated.truth.to_dict().values())
    sets = sets_of({"shared": {*planted[0], *planted[1]}} | {str(n): group for n, group in enumerate(planted[2:])})
    calibration, hits, null = calibrate(Annotation.cut(sets, genes), modules, 19)
    chosen = select_greedily(steps, found.sizes, hits, np.log(found.sizes), calibration.bar, null.cutoff, 50)
    evidence = naive.evidence(modules, as_matrix(sets, genes))
    assert len(chosen) >= 4
    assert list(chosen) == naive.greedy(modules, evidence, calibration.bar, null.cutoff, 50)


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_procedure_keeps_each_seeds_best_and_merges(seed):
    simulated = genetempo.simulate_modules(n_genes=400, seed=seed)
    genes, found, modules, _ = search(simulated.expression, tau_time=PAPER_GRID, tau_gene=PAPER_GRID)
    evidence = naive.evidence(modules, as_matrix(simulated.gene_sets, genes))
    scores = (evidence * (evidence > -np.log10(0.05 / 10))).sum(axis=1) / np.log(found.sizes)
    best = {max(sorted(runs[runs >= 0]), key=lambda c: scores[c].round(9)) for runs in found.found if runs.max() >= 0}
    kept = []
    for candidate in sorted(sorted(best), key=lambda c: -scores[c].round(9)):
        if scores[candidate] > 0 and all(naive.jaccard(modules[candidate], modules[k]) < 0.5 for k in kept):
            kept.append(candidate)

    result = genetempo.ectdisa(simulated.expression, simulated.gene_sets, procedure="paper")
    assert np.array_equal(as_matrix(result.modules, genes), modules[kept])
    assert np.array_equal(result.modules.active, found.active[kept])
    assert result.module_summary.frame["score"].to_numpy() == pytest.approx(scores[kept])
    assert len(result.grid.frame) == 100 * len(kept)


def test_two_modules_that_share_one_set_are_both_found():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 12))
    values[:80] = np.outer([2] * 40 + [-2] * 40, rng.normal(size=12)) + rng.normal(0, 0.3, (80, 12))
    ids = gene_ids(600)
    result = genetempo.ectdisa(course(values), sets_of({"both": ids[:80], "other": ids[300:350]}))
    assert sorted(map(sorted, result.modules.to_dict().values())) == [list(ids[:40]), list(ids[40:80])]
