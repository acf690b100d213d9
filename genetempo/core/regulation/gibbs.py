"""Gibbs sampling of each gene's inputs in a Bayesian linear regression.

A gene has a few slots, each empty or holding an input. A slot is redrawn given the others, from the exact odds of
every input: coefficients and noise are integrated out. Those odds, not the draws, are averaged into probabilities.
"""

import math
from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.simd import at_least, fma, get, if_less, load, splat, store

SLOTS = 5
LANES = 16
STRIDE = 4 * LANES  # rows of inputs are padded to this
RIDGE = 2.5  # a coefficient's prior variance is the noise's over this
_FAINTEST = 60.0  # odds are cut off this many nats under the best, far above float32's slow subnormal numbers


class Regressions(NamedTuple):
    """Whitened data, under each of the models, whose number is a multiple of `LANES`."""

    responses: np.ndarray
    """Genes x steps x models."""
    inputs: np.ndarray
    """Inputs x steps x models. Every candidate's first shape, then their second, ...; then stimuli and padding."""
    by_model: np.ndarray
    """The same, as models x steps x inputs."""
    squares: np.ndarray
    """Models x inputs: their sums of squares, plus `RIDGE`."""
    products: np.ndarray
    """Room for the inputs' products with each other, filled as needed, and in a last row with a response."""
    gains: np.ndarray
    """For each model, what turns a coefficient into the change in the level that the gene tends to."""
    own: np.ndarray
    """Each gene's place among the candidates, or -1."""
    candidates: int
    shapes: int


class Tally(NamedTuple):
    """Sums of probabilities over rounds."""

    inputs: np.ndarray
    edges: np.ndarray
    """Genes x candidates."""
    effects: np.ndarray
    """The same, each times its coefficient."""


@kernel
def fit_models(data: Regressions, slots: np.ndarray, residuals: np.ndarray, determinants: np.ndarray) -> None:
    """For each gene and model, the two terms of the likelihood of its present inputs."""
    _, steps, models = data.responses.shape
    gram, held = np.empty((SLOTS + 1, SLOTS + 1, models), np.float32), np.empty(SLOTS, np.int64)
    for gene in range(len(slots)):
        count = 0
        for slot in range(SLOTS):
            held[count] = slots[gene, slot]
            count += held[count] >= 0
        for i in range(count + 1):
            left = data.inputs[held[i]] if i < count else data.responses[gene]
            for j in range(i + 1):
                right = data.inputs[held[j]] if j < count else left
                for first in range(0, models, LANES):
                    total = splat(np.float32(RIDGE * (i == j and i < count)), LANES)
                    for at in range(first, steps * models, models):
                        total = fma(load(left, at, LANES), load(right, at, LANES), total)
                    store(gram[i, j], first, total)
        for model in range(models):
            determinant, least = 1.0, 1e-6 * gram[count, count, model] + 1e-20
            for pivot in range(count):
                determinant *= max(gram[pivot, pivot, model] / RIDGE, 1.0)
                for i in range(pivot + 1, count + 1):
                    ratio = gram[i, pivot, model] / gram[pivot, pivot, model]
                    for j in range(pivot + 1, i + 1):
                        gram[i, j, model] -= ratio * gram[j, pivot, model]
            residuals[gene, model], determinants[gene, model] = max(gram[count, count, model], least), determinant


@kernel
def draw_inputs(
    data: Regressions,
    genes: np.ndarray,
    models: np.ndarray,
    odds: np.ndarray,
    slots: np.ndarray,
    chances: np.ndarray,
    tally: Tally,
) -> None:
    """Redraw the slots of the `genes` in turn, once for each of a gene's `chances`, and add to the `tally`.

    Genes of one model share products, so they should come together.
    """
    _, steps, width = data.by_model.shape
    products, known_for, rows = data.products, np.empty(width, np.int64), np.empty((SLOTS + 7, width), np.float32)
    for u in range(width):
        known_for[u] = -1
    covariances, variances, weights, present, effects = rows[-1], rows[-2], rows[-3], rows[-4], rows[-5]
    sweeps = chances.shape[1] // SLOTS
    for gene in genes:
        model, held, empty, total, unchanged = models[gene], slots[gene], 0.0, 0.0, False
        squares = _multiply(data.responses[gene], model, data.by_model[model], products[width])
        for u in range(width):
            present[u] = effects[u] = 0
        for turn in range(chances.shape[1]):
            slot = turn % SLOTS
            before, held[slot] = held[slot], -1
            if before >= 0 or not unchanged:
                for other in held:
                    if other >= 0 and known_for[other] != model:
                        _multiply(data.inputs[other], model, data.by_model[model], products[other])
                        known_for[other] = model
                residual = _condition(products, data.squares[model], held, squares, rows)
                _exclude(data, data.own[gene], covariances, variances)
                for other in held:
                    _exclude(data, other, covariances, variances)
                empty, total = _weigh(residual, max(residual, squares) * 1e-6, steps - 1, odds, rows)
            share = np.float32(1 / (total * sweeps))
            for u in range(width):
                present[u] += share * weights[u]
                effects[u] += share * weights[u] * covariances[u] / variances[u]
            held[slot] = _pick(weights, chances[gene, turn] * total - empty)
            unchanged = held[slot] < 0
        _record(data, gene, data.gains[model], present, effects, tally)


@kernel
def _multiply(column: np.ndarray, model: int, inputs: np.ndarray, products: np.ndarray) -> float:
    """Put the products of `column[:, model]` with all `inputs` in `products`, and return that with itself."""
    steps, width = inputs.shape
    for first in range(0, width, STRIDE):
        a = b = c = d = splat(np.float32(0), LANES)
        for step in range(steps):
            value, at = splat(column[step, model], LANES), step * width + first
            a = fma(value, load(inputs, at, LANES), a)
            b = fma(value, load(inputs, at + LANES, LANES), b)
            c = fma(value, load(inputs, at + 2 * LANES, LANES), c)
            d = fma(value, load(inputs, at + 3 * LANES, LANES), d)
        for vector in (a, b, c, d):
            store(products, first, vector)
            first += LANES
    squares = 1e-20
    for step in range(steps):
        squares += column[step, model] ** 2
    return squares


@kernel
def _condition(products: np.ndarray, squares: np.ndarray, held: np.ndarray, residual: float, rows: np.ndarray) -> float:
    """Every input's covariance with the response and variance, given those `held`; and what is left of the response."""
    covariances, variances, width, count = rows[-1], rows[-2], len(squares), 0
    for first in range(0, width, LANES):
        store(covariances, first, load(products, width * width + first, LANES))
        store(variances, first, load(squares, first, LANES))
    ridge = splat(np.float32(RIDGE), LANES)
    for slot in range(SLOTS):
        u = held[slot]
        if u < 0:
            continue
        scale = np.float32(1 / math.sqrt(variances[u]))
        explained = covariances[u] * scale
        for first in range(0, width, LANES):
            along = load(products, u * width + first, LANES)
            for i in range(count):
                along = along - splat(get(rows, i * width + u), LANES) * load(rows, i * width + first, LANES)
            along = along * splat(scale, LANES)
            store(rows, count * width + first, along)
            store(covariances, first, load(covariances, first, LANES) - splat(explained, LANES) * along)
            variance = load(variances, first, LANES) - along * along
            store(variances, first, if_less(variance, ridge, ridge, variance))
        residual -= explained * explained
        count += 1
    return residual


@kernel
def _exclude(data: Regressions, u: int, covariances: np.ndarray, variances: np.ndarray) -> None:
    """Rule out an input, and the other shapes of its regulator."""
    if u >= data.candidates * data.shapes:
        covariances[u], variances[u] = 0, np.inf
    elif u >= 0:
        for alike in range(u % data.candidates, data.candidates * data.shapes, data.candidates):
            covariances[alike], variances[alike] = 0, np.inf


@kernel
def _weigh(residual: float, least: float, freedom: int, odds: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """Each input's weight: odds * sqrt(RIDGE / variance) * left ** (-freedom / 2), scaled by the best input's.

    Returns the weight of an empty slot, and the sum of all. Squaring is far faster than exp and log.
    """
    covariances, variances, weights, left, lanes = rows[-1], rows[-2], rows[-3], rows[-6], rows[-7]
    residual = max(residual, least)
    whole, floor = np.float32(residual), np.float32(least)
    for u in range(len(odds)):
        left[u] = max(whole - covariances[u] * covariances[u] / variances[u], floor)
    best = whole
    for first in range(0, len(odds), LANES):
        if at_least(splat(best, LANES), load(left, first, LANES)):
            for u in range(first, first + LANES):
                best = min(best, left[u])
    faintest = np.float32(math.exp(-2 * _FAINTEST / freedom))
    for u in range(len(odds)):
        left[u] = ratio = max(best / left[u], faintest)
        weights[u] = odds[u] * np.sqrt(np.float32(RIDGE) * (ratio if freedom % 2 else np.float32(1)) / variances[u])
    sums = splat(np.float32(0), LANES)
    for first in range(0, len(odds), LANES):
        weight, power, exponent = load(weights, first, LANES), load(left, first, LANES), freedom // 2
        while exponent > 1:
            if exponent & 1:
                weight = weight * power
            power, exponent = power * power, exponent >> 1
        store(weights, first, weight * power)
        sums = fma(weight, power, sums)
    store(lanes, 0, sums)
    total = empty = math.pow(best / residual, freedom / 2)
    for lane in range(LANES):
        total += lanes[lane]
    return empty, total


@kernel
def _pick(weights: np.ndarray, place: float) -> int:
    """The input at which the running sum of the weights passes `place`, or -1."""
    for u in range(len(weights) if place >= 0 else 0):
        place -= weights[u]
        if place < 0:
            return u
    return -1


@kernel
def _record(data: Regressions, gene: int, gain: float, present: np.ndarray, effects: np.ndarray, tally: Tally) -> None:
    inputs, edges, edge_effects = tally.inputs, tally.edges[gene], tally.effects[gene]
    for u in range(len(present)):
        inputs[u] += present[u]
    for first in range(data.candidates, data.shapes * data.candidates, data.candidates):
        for j in range(data.candidates):
            present[j] += present[first + j]
            effects[j] += effects[first + j]
    for j in range(data.candidates):
        excess = max(present[j], np.float32(1))  # an input that changes slots may count twice
        edges[j] += present[j] / excess
        edge_effects[j] += gain * effects[j] / excess
