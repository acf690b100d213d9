"""skglm's multi-task LASSO."""

import multiprocessing
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peers import Peer
from genetempo.core.mechanisms.study import Study
from genetempo.core.mechanisms.validation import FRACTIONS, choose_folds
from genetempo.core.sharded import available_threads


def skglm_path(x, y, fractions=FRACTIONS):
    from skglm import MultiTaskLasso

    model, x = MultiTaskLasso(fit_intercept=False, warm_start=True), np.asfortranarray(x)
    for penalty in fractions * np.linalg.norm(x.T @ y, axis=1).max():
        model.set_params(alpha=penalty / len(x)).fit(x, y)


def _protein_regulators(inputs, params):
    """The fits alone, at our default's penalties and folds, against one null of shuffled samples."""
    study, rng = Study.of(**inputs, max_missing=0.5, fill="mean"), np.random.default_rng(0)
    folds = choose_folds(study.points, None)[1]
    proteomes = [study.x, *(rng.permutation(study.x) for _ in range(params.get("permutations", 40)))]
    fits = [
        (x[folds != fold], y[folds != fold], FRACTIONS[:-1])
        for y in map(study.y, study.members)
        for x in proteomes
        for fold in np.unique(folds)
    ]
    with threadpool_limits(1):
        skglm_path(*fits[0])  # compiles it, for the forks too
        with multiprocessing.get_context("fork").Pool(available_threads()) as pool:
            started = time.perf_counter()
            pool.starmap(skglm_path, fits, chunksize=1)
    return time.perf_counter() - started


PEERS = {"protein_regulators": Peer("skglm", _protein_regulators)}
