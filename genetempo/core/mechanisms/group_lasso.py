"""The multi-task group LASSO: minimise ½‖Y - XW‖² + λ Σ_j ‖W_j‖ along a path of λ.

Instead of W, the solver seeks one scale η_j >= 0 per protein. With K = (I + X diag(η) Xᵀ)⁻¹, the residual is E = KY
and W_j = η_j X_jᵀE, and the best η minimises the smooth function ½⟨Y, E⟩ + ½λ² Σ η. That takes a few Newton steps on
a working set of proteins, and every matrix has the samples as one of its sides.

Rows of the kernels' matrices are padded with zeros to whole vectors. The products are too small for BLAS to gain on,
and its threads would fight the runner's.
"""

from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.simd import fma, load, splat, store

TOLERANCE = 1e-6
_LANES, _TILE = 16, 64
_MOST_ROUNDS, _MOST_STEPS, _MOST_SWEEPS = 100, 30, 200


class Path(NamedTuple):
    """The rows of W that are not zero: row i is that of `proteins[i]` at the fraction numbered `steps[i]`."""

    steps: np.ndarray
    proteins: np.ndarray
    weights: np.ndarray
    lambda_max: float
    gap: float


def compress(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factor samples x genes as `narrow @ basis`. Fitting `narrow` is exact, and costs the same for any module."""
    basis, narrow = np.linalg.qr(y.T)
    return narrow.T, basis.T


def tiled(x: np.ndarray) -> np.ndarray:
    """Samples x proteins as tiles x samples x proteins, each tile small enough for the fastest cache."""
    return np.ascontiguousarray(_padded(x, _TILE).reshape(len(x), -1, _TILE).swapaxes(0, 1))


def solve_path(tiles: np.ndarray, y: np.ndarray, fractions: np.ndarray, tolerance: float = TOLERANCE) -> Path:
    """Fit `y` at each of the falling `fractions` of the least λ that selects nothing.

    A fit ends when its duality gap, as a share of its objective, is within `tolerance`.
    """
    return Path(*_path(tiles, _padded(y, _LANES), y.shape[1], fractions, tolerance))


def _padded(matrix: np.ndarray, multiple: int) -> np.ndarray:
    padded = np.zeros((len(matrix), matrix.shape[1] + -matrix.shape[1] % multiple))
    padded[:, : matrix.shape[1]] = matrix
    return padded


@kernel
def _path(
    tiles: np.ndarray, y: np.ndarray, tasks: int, fractions: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, float]:
    scores = _scores(tiles, y, tasks)
    lambda_max, worst = _largest(scores) ** 0.5, 0.0
    scales = np.zeros((len(fractions), len(scores)))
    residuals, residual, selected = [y][:0], y, 0
    for step in range(len(fractions) if lambda_max > 0 else 0):
        penalty, eta, gap = fractions[step] * lambda_max, scales[step], 1.0
        enough = min(tolerance, (1 - fractions[step]) ** 2 / 100)  # selecting nothing has a gap of that square
        for j in range(len(eta) if step else 0):
            eta[j] = scales[step - 1, j] * fractions[step - 1] / fractions[step]
        for _ in range(_MOST_ROUNDS):
            working = _working_set(scores, eta)
            residual = _fit(tiles, working, y, tasks, penalty, eta, max(enough / 2, gap * gap * 1e-2))
            scores = _scores(tiles, residual, tasks)
            gap = _gap(y, residual, scores, eta, penalty)
            if gap <= enough:
                break
        worst = max(worst, gap)
        residuals.append(residual)
        for scale in eta:
            selected += scale > 0
    steps, proteins, weights = np.empty(selected, np.int64), np.empty(selected, np.int64), np.zeros((selected, tasks))
    row = 0
    for step in range(len(residuals)):
        residual = residuals[step]
        for j in range(len(scores)):
            if scales[step, j] > 0:
                steps[row], proteins[row] = step, j
                for i in range(len(y)):
                    factor = scales[step, j] * tiles[j // _TILE, i, j % _TILE]
                    for task in range(tasks):
                        weights[row, task] += factor * residual[i, task]
                row += 1
    return steps, proteins, weights, lambda_max, worst


@kernel
def _working_set(scores: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """The selected proteins, and about half as many again of those that best match the residual."""
    selected = 0
    for j in range(len(eta)):
        selected += eta[j] > 0
    wanted = (selected + selected // 2 + 23) // _LANES * _LANES - selected
    low, high = 0.0, _largest(scores)
    for _ in range(30):
        cut, above = (low + high) / 2, 0
        for j in range(len(eta)):
            above += (scores[j] > cut) & (eta[j] == 0)
        if above > wanted:
            low = cut
        elif above < wanted - 3:
            high = cut
        else:
            low = cut
            break
    working, size = np.empty(len(eta), np.int64), 0
    for j in range(len(eta)):
        if eta[j] > 0 or scores[j] > low:
            working[size] = j
            size += 1
    return working[:size]


@kernel
def _fit(
    tiles: np.ndarray, working: np.ndarray, y: np.ndarray, tasks: int, penalty: float, eta: np.ndarray, enough: float
) -> np.ndarray:
    """Improve `eta` on the working set until the gap there is small `enough`. Return the residual."""
    n, m = len(y), len(working)
    x = np.zeros((n, m + -m % _LANES))
    now, move = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    for j in range(m):
        now[j] = eta[working[j]]
        for i in range(n):
            x[i, j] = tiles[working[j] // _TILE, i, working[j] % _TILE]
    best, length, bold, steps = np.inf, 0.0, True, 0
    while True:
        inverse = _inverse(x, now)
        residual = _product(inverse, y, n)
        value = _dot(y, residual)
        for j in range(m):
            value += penalty**2 * now[j]
        if value > best * (1 + 1e-11) and length > 1e-6:  # too far: go half the way back
            length, bold = length / 2, False
            for j in range(m):
                now[j] = max(0.0, now[j] - length * move[j])
            continue
        matches = _product(residual, x, tasks)
        scores = np.zeros(len(now))
        _add_squares(matches, scores, 0)
        if steps == _MOST_STEPS or _gap(y, residual, scores, now, penalty) <= enough:
            break
        hessian, other = _product(x, _product(inverse, x, n), m), _product(matches, matches, m)
        for at in range(0, hessian.size, _LANES):
            store(hessian, at, load(hessian, at, _LANES) * load(other, at, _LANES))
        for j in range(m):
            # The bold slope is Newton's for λ/‖X_jᵀE‖ = 1, which is almost linear in η. The other always descends.
            scores[j] = scores[j] * (scores[j] ** 0.5 / penalty - 1) if bold else (scores[j] - penalty**2) / 2
        best, length, steps, move = value, 1.0, steps + 1, _newton_move(hessian, scores, now, m)
        for j in range(m):
            now[j] += move[j]
    for j in range(m):
        eta[working[j]] = now[j]
    return residual


@kernel
def _newton_move(hessian: np.ndarray, slopes: np.ndarray, eta: np.ndarray, m: int) -> np.ndarray:
    """Minimise ½δᵀHδ - slopesᵀδ with η + δ >= 0, by coordinates, which a singular H does not trouble."""
    width = len(eta)
    move, reach, first = np.zeros(width), np.zeros(width), 0.0
    for j in range(m):
        reach[j] = 1 / hessian[j, j] if hessian[j, j] > 0 else 1e100
    for _ in range(_MOST_SWEEPS):
        gain = 0.0
        for j in range(m):
            moved = max(move[j] + slopes[j] * reach[j], -eta[j])
            if moved != move[j]:
                change, move[j] = moved - move[j], moved
                gain += change * change * hessian[j, j]
                factor = splat(-change, _LANES)
                for at in range(0, width, _LANES):
                    store(slopes, at, fma(factor, load(hessian, j * width + at, _LANES), load(slopes, at, _LANES)))
        first = max(first, gain)
        if gain <= 1e-3 * first:
            break
    return move


@kernel
def _inverse(x: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """(I + X diag(η) Xᵀ)⁻¹ by Gauss and Jordan. It is positive definite, so no row need be swapped."""
    n, used = len(x), 0
    width = n + -n % _LANES
    scaled = np.zeros((len(eta), width))
    for j in range(len(eta)):
        if eta[j] > 0:
            root = eta[j] ** 0.5
            for i in range(n):
                scaled[used, i] = root * x[i, j]
            used += 1
    matrix = _product(scaled[:used], scaled[:used], n)
    for k in range(n):
        pivot = 1 / (matrix[k, k] + 1)
        # With this on the diagonal, the same row operations also write column k of the inverse.
        matrix[k, k] += 2
        for i in range(n):
            if i != k:
                factor = splat(-matrix[i, k] * pivot, _LANES)
                for at in range(0, width, _LANES):
                    row = load(matrix, i * width + at, _LANES)
                    store(matrix, i * width + at, fma(factor, load(matrix, k * width + at, _LANES), row))
        matrix[k, k] = 1
        for at in range(k * width, (k + 1) * width, _LANES):
            store(matrix, at, load(matrix, at, _LANES) * splat(pivot, _LANES))
    return matrix


@kernel
def _gap(y: np.ndarray, residual: np.ndarray, scores: np.ndarray, eta: np.ndarray, penalty: float) -> float:
    """How far the objective can be from the optimum, as a share of it."""
    squares = _dot(residual, residual)
    objective = squares / 2
    for j in range(len(eta)):
        if eta[j] > 0:
            objective += penalty * eta[j] * scores[j] ** 0.5
    shrink = min(1.0, penalty / _largest(scores) ** 0.5)
    return 1 - (shrink * _dot(y, residual) - shrink**2 * squares / 2) / objective


@kernel
def _scores(tiles: np.ndarray, residual: np.ndarray, tasks: int) -> np.ndarray:
    """‖X_jᵀE‖² for every protein."""
    scores = np.zeros(len(tiles) * _TILE)
    for tile in range(len(tiles)):
        _add_squares(_product(residual, tiles[tile], tasks), scores, tile * _TILE)
    return scores


@kernel
def _add_squares(matrix: np.ndarray, sums: np.ndarray, first: int) -> None:
    for column in range(0, matrix.shape[1], _LANES):
        total = load(sums, first + column, _LANES)
        for row in range(len(matrix)):
            values = load(matrix, row * matrix.shape[1] + column, _LANES)
            total = fma(values, values, total)
        store(sums, first + column, total)


@kernel
def _product(a: np.ndarray, b: np.ndarray, rows: int) -> np.ndarray:
    """The first `rows` of aᵀb, four at a time."""
    width = b.shape[1]
    out = np.empty((rows + 3, width))
    for i in range(0, rows, 4):
        for j in range(0, width, _LANES):
            s0 = s1 = s2 = s3 = splat(0.0, _LANES)
            for k in range(len(a)):
                values = load(b, k * width + j, _LANES)
                s0 = fma(splat(a[k, i], _LANES), values, s0)
                s1 = fma(splat(a[k, i + 1], _LANES), values, s1)
                s2 = fma(splat(a[k, i + 2], _LANES), values, s2)
                s3 = fma(splat(a[k, i + 3], _LANES), values, s3)
            store(out, i * width + j, s0)
            store(out, (i + 1) * width + j, s1)
            store(out, (i + 2) * width + j, s2)
            store(out, (i + 3) * width + j, s3)
    return out[:rows]


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    sums, total = np.zeros(_LANES), 0.0
    for at in range(0, a.size, _LANES):
        store(sums, 0, fma(load(a, at, _LANES), load(b, at, _LANES), load(sums, 0, _LANES)))
    for value in sums:
        total += value
    return total


@kernel
def _largest(values: np.ndarray) -> float:
    largest = 0.0
    for value in values:
        if value > largest:
            largest = value
    return largest
