import numpy as np
import pytest
from scipy.stats import hypergeom

import genetempo
from genetempo import InputError
from tests.builders import gene_ids, sets_of


def test_the_data_follow_the_model():
    data = genetempo.simulate_modules(n_genes=20_000, n_modules=1, sd=0, mu=1)
    truth, values = data.truth, data.expression.values
    window = truth.active[0]
    assert 8 <= window.sum() <= 10
    assert values[truth.members][:, window] == pytest.approx(np.outer(truth.scores, truth.profiles[0, window]))
    assert np.delete(values, truth.members, axis=0).var() == pytest.approx(1 + 0.4**2, rel=0.02)


def test_profiles_are_autoregressive():
    profiles = genetempo.simulate_modules(n_modules=200, n_times=40, min_times=40, max_times=40).truth.profiles
    steps = profiles[:, 1:] - 0.9 * profiles[:, :-1]
    assert steps.std() == pytest.approx(1, abs=0.03)
    assert abs(np.corrcoef(steps.ravel(), profiles[:, :-1].ravel())[0, 1]) < 0.03


@pytest.mark.parametrize(("regime", "right", "size"), [("ideal", 1, 1), ("incomplete", 0.3, 0.3), ("noisy", 0.3, 1)])
def test_annotation_regimes(regime, right, size):
    data = genetempo.simulate_modules(annotation=regime, fraction=0.3)
    sets = data.gene_sets.to_dict()
    assert len(sets) == 10
    for name, members in data.truth.to_dict().items():
        assert len(set(sets[name]) & set(members)) == round(right * len(members))
        assert len(sets[name]) == round(size * len(members))
    assert np.array_equal(data.expression.values, genetempo.simulate_modules().expression.values)


def test_impossible_sizes_are_refused():
    with pytest.raises(InputError, match="max_times <= n_times"):
        genetempo.simulate_modules(n_times=5)


def test_scores_equal_their_definitions():
    data = genetempo.simulate_modules(seed=3)
    found = genetempo.tdisa(data.expression).modules
    mine, true = ([set(genes) for genes in modules.to_dict().values()] for modules in (found, data.truth))
    e = np.array([[-hypergeom.logsf(len(a & b) - 1, 1000, len(a), len(b)) / np.log(10) for b in true] for a in mine])

    def cells(genes, active):
        return {(gene, t) for gene in genes for t in np.flatnonzero(active)}

    def mean_f1(found, planted):
        return np.mean([max(2 * len(a & b) / (len(a) + len(b)) for a in found) for b in planted])

    assert genetempo.score_modules(found, data.truth).scores.frame.row(0, named=True) == pytest.approx(
        {
            "modules": len(mine),
            "planted": 5,
            "a_score": e.max(axis=1).mean(),
            "c_score": e.max(axis=0).mean(),
            "gene_f1": mean_f1(mine, true),
            "cell_f1": mean_f1([*map(cells, mine, found.active)], [*map(cells, true, data.truth.active)]),
        }
    )


def test_clusters_count_as_active_throughout():
    truth = genetempo.simulate_modules(n_modules=1, min_times=9, max_times=9).truth
    scores = genetempo.score_modules(sets_of(truth.to_dict()), truth).scores.frame
    assert (scores["gene_f1"].item(), scores["cell_f1"].item()) == pytest.approx((1, 2 * 9 / (9 + 15)))


def test_plain_lists_need_a_background():
    lists = sets_of({"a": gene_ids(20)})
    with pytest.raises(InputError, match="background"):
        genetempo.score_modules(lists, lists)
