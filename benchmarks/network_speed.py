"""MIC, DTW, TOM and HIM beside their peers, and what a whole call adds to its kernel. CPU time on one thread."""

import math
import sys
from functools import partial

import numpy as np
from dtaidistance import dtw

import genetempo
from benchmarks.clocks import cpu_seconds
from benchmarks.peers import networks as peers
from genetempo.core.networks.recipe import Recipe
from genetempo.core.networks.similarity import Scorer
from genetempo.core.networks.tom import Overlap, strip_height
from genetempo.core.networks.weights import Weights
from tests.builders import course
from tests.core.networks.courses import autoregressive, planted_modules

RNG = np.random.default_rng(0)


def kernel(measure, values):
    """Score all pairs, as a job does, and keep nothing."""
    scorer = Scorer(Recipe(measure=measure, standardize=False), values.shape[1])
    for tile in scorer.tiles(len(values)):
        scorer.tile_scores(values, np.arange(len(values)), tile)


def per_pair(seconds, genes):
    return 1e6 * seconds / math.comb(genes, 2)


def mic():
    for points, genes, few in ((16, 3000, 300), (41, 500, 60), (100, 200, 25), (340, 64, 10)):
        for name, values in (("plain", plain := RNG.normal(size=(genes, points))), ("tied", plain.round(1))):
            expected, seconds = peers.minepy(values[:few])
            found = Scorer(Recipe(measure="mic"), points).scores(values[:few], values[:few])["mic"]
            error = np.abs(found[np.triu_indices(few, 1)] - expected).max()
            ours, theirs = per_pair(cpu_seconds(partial(kernel, "mic", values)), genes), per_pair(seconds, few)
            print(
                f"MIC, {points} {name}: {ours:.3g} us a pair, minepy {theirs:.4g}: {theirs / ours:.0f}x ({error:.0e})"
            )


def warping():
    for points, genes, few in ((16, 3000, 700), (41, 1500, 300), (100, 700, 120), (340, 300, 40)):
        values = RNG.normal(size=(genes, points))
        ours = per_pair(cpu_seconds(partial(kernel, "dtw", values)), genes)
        theirs = per_pair(
            cpu_seconds(partial(dtw.distance_matrix_fast, values[:few], compact=True, parallel=False)), few
        )
        print(f"DTW, {points}: {ours:.3g} us a pair, dtaidistance {theirs:.3g}: {theirs / ours:.0f}x")


def whole_call():
    for points, genes, repeats in ((41, 700, 7), (41, 1500, 1), (100, 700, 1)):
        values = autoregressive(RNG, genes, points, 0.6)
        for measure in ("dtw_mic", "mic"):
            whole = cpu_seconds(partial(genetempo.coexpression, course(values), measure=measure, threads=1), repeats)
            alone = cpu_seconds(partial(kernel, measure, values), repeats)
            print(f"{measure}, {genes} x {points}: call {whole:.2f} s, kernel {alone:.2f} s: {whole / alone:.2f}x")


def him():
    networks = [genetempo.coexpression(planted_modules(seed, 1000)[0], measure="pearson").network for seed in (0, 1)]
    weights = np.abs(np.corrcoef(networks[0].profiles)) ** 6
    spectra = 2 * cpu_seconds(partial(np.linalg.eigvalsh, np.diag(weights.sum(axis=1)) - weights), 9)
    ours = cpu_seconds(partial(genetempo.network_distance, networks, threads=1), 9)
    print(f"HIM, 1,000 nodes: {ours:.3f} s, two eigendecompositions {spectra:.3f} s: {ours / spectra:.2f}x")


def tom():
    expression = planted_modules(0, genes=5000, modules=15)[0]
    network = genetempo.coexpression(expression, measure="pearson", power=6).network
    weights = Weights(network, "", expression.genes, "all", binary=False)

    def overlaps():
        overlap = Overlap(weights.matrix(iter(()), strip_height(5000)))
        return overlap.matrix(map(overlap.run, overlap.parts))

    (expected, theirs), ours = peers.wgcna(expression.values, peers.TOM), cpu_seconds(overlaps)
    error = np.abs(overlaps().values[1:5000] - expected[1:]).max()
    print(f"Adjacency and TOM, 5,000 genes: {ours:.2f} s, WGCNA {theirs:.2f} s: {theirs / ours:.1f}x ({error:.0e})")


if __name__ == "__main__":
    for part in (mic, warping, whole_call, him, tom):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
