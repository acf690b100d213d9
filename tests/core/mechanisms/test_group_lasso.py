import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import MultiTaskLasso

import genetempo
from genetempo.core.mechanisms.group_lasso import compress, solve_path, tiled
from genetempo.core.mechanisms.validation import FRACTIONS, Target, cross_validate, make_protocol, whole_path
from tests.core.mechanisms.studies import reference_case
from tests.needs import shared


def weights_of(x, y):
    narrow, basis = compress(y)
    path = solve_path(tiled(x), narrow, FRACTIONS)
    weights = np.zeros((len(FRACTIONS), x.shape[1], y.shape[1]))
    weights[path.steps, path.proteins] = path.weights @ basis
    return weights, path.lambda_max


def sklearn_weights(x, y, fraction):
    alpha = fraction * np.linalg.norm(x.T @ y, axis=1).max() / len(x)
    return MultiTaskLasso(alpha, fit_intercept=False, tol=1e-10, max_iter=10**5).fit(x, y).coef_.T


@given(
    st.integers(2, 34), st.integers(1, 140), st.integers(1, 40), st.booleans(), st.booleans(), st.integers(-6, 6)
)  # fmt: skip
def test_every_fit_has_a_certificate(n, proteins, genes, smooth, repeated, exponent):
    rng = np.random.default_rng([n, proteins, genes])
    x, y = rng.normal(size=(n, proteins)) * 10.0**exponent, rng.normal(size=(n, genes))
    x = x.cumsum(axis=0) if smooth else x
    x = x[:, rng.integers(proteins, size=proteins)] if repeated else x
    path, lambda_max = weights_of(x, y)
    assert lambda_max == pytest.approx(np.linalg.norm(x.T @ y, axis=1).max())
    for weights, penalty in zip(path, FRACTIONS * lambda_max, strict=True):
        residual = y - x @ weights
        objective = np.sum(residual**2) / 2 + penalty * np.linalg.norm(weights, axis=1).sum()
        feasible = residual * min(1, penalty / np.linalg.norm(x.T @ residual, axis=1).max())
        assert objective - np.sum(feasible * y - feasible**2 / 2) <= 1.1e-6 * objective


def test_nothing_predicts_zeros():
    assert not weights_of(np.ones((5, 3)), np.zeros((5, 2)))[0].any()


@pytest.mark.parametrize("per_gene", [False, True])
def test_cross_validation_matches_scikit_learn(per_gene):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12, 7))
    y = x[:, :2] @ rng.normal(1, 1, (2, 3 if per_gene else 15)) + rng.normal(size=(12, 3 if per_gene else 15))
    x, y, numbers = x - x.mean(axis=0), y - y.mean(axis=0), np.arange(12) // 4
    protocol = make_protocol(numbers, None)
    ours = cross_validate(x, Target.of(y, protocol, per_gene), protocol, real=True)
    for step, fraction in enumerate(FRACTIONS):
        predicted, totals = np.empty(y.shape), np.zeros((7, 4))
        for fold in range(3):
            held = numbers == fold
            targets = np.hsplit(y[~held], y.shape[1] if per_gene else 1)
            w = np.hstack([sklearn_weights(x[~held], target, fraction) for target in targets])
            predicted[held] = x[held] @ w
            totals += np.array([w.any(axis=1), w.mean(axis=1), (w**2).mean(axis=1) ** 0.5, abs(w).mean(axis=1)]).T
        expected = np.corrcoef(predicted.ravel(), y.ravel())[0, 1], np.mean((predicted - y) ** 2) ** 0.5
        assert ours["scores"][:2, step] == pytest.approx(expected, abs=1e-4)
        rows = ours["weights"][ours["weights"][:, 0] == step]
        assert rows[:, 1].tolist() == np.flatnonzero(totals[:, 0]).tolist()
        assert rows[:, 2:] == pytest.approx(totals[totals[:, 0] > 0], abs=1e-3)


def reference_path(case):
    return pl.read_csv(shared("reference/regulation/mtg_lasso_path.tsv"), separator="\t").filter(case=case)


def test_the_large_path_matches_skglm():
    names, x, y = reference_case()
    path, reference = whole_path(x, y), reference_path("yeast-37x3026x1500")
    assert path["objectives"] == pytest.approx(reference["objective"].to_numpy(), rel=1e-6)
    assert [",".join(names[path["proteins"][path["steps"] == step]]) for step in range(6)] == list(
        reference["selected"]
    )


def test_the_path_output_matches_skglm():
    mrna, proteins = (
        genetempo.read(shared(f"data/er-stress-mrna-protein/{name}.tsv.gz")) for name in ("mrna", "protein")
    )
    module = genetempo.GeneSets.from_pairs(mrna.genes[:100].to_frame().with_columns(set=pl.lit("m"), name=pl.lit("")))
    path = genetempo.protein_regulators(mrna, proteins, module, permutations=19).path.frame
    reference = reference_path("er-16x1237x100")
    assert path["lambda_max", "objective"].to_numpy() == pytest.approx(
        reference["lambda_max", "objective"].to_numpy(), rel=1e-6
    )
    assert path["selected"].str.replace_all(";", ",").equals(reference["selected"])
