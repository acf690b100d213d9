"""The one-sided Fisher test, in logs so that p never underflows."""

import math

import numpy as np

from genetempo.core.compiled import kernel

LN10 = math.log(10)


@kernel
def log_factorials(universe: int) -> np.ndarray:
    """ln(i!) for i = 0..universe. The table also tells the other kernels the size of the universe."""
    table = np.empty(universe + 1)
    for i in range(universe + 1):
        table[i] = math.lgamma(i + 1.0)
    return table


@kernel
def evidence(overlap: int, set_size: int, module_size: int, factorials: np.ndarray) -> float:
    """-log10 of the chance that a random module shares at least `overlap` genes with the set."""
    universe = len(factorials) - 1
    neither = universe - set_size - module_size
    if overlap <= max(0, -neither):
        return 0.0
    # Terms shrink away from the mean, so sum whichever tail starts on its far side.
    upper = overlap * universe > set_size * module_size
    k = overlap if upper else overlap - 1
    first = (
        factorials[set_size] - factorials[k] - factorials[set_size - k]
        + factorials[universe - set_size] - factorials[module_size - k] - factorials[neither + k]
        - factorials[universe] + factorials[module_size] + factorials[universe - module_size]
    )  # fmt: skip
    term = total = 1.0
    while term > 1e-16 * total:
        if upper:
            term *= (set_size - k) * (module_size - k) / ((k + 1.0) * (neither + k + 1.0))
            k += 1
        else:
            term *= k * (neither + k) / ((set_size - k + 1.0) * (module_size - k + 1.0))
            k -= 1
        total += term
    if upper:
        return max(0.0, -(first + math.log(total)) / LN10)
    return -math.log1p(-math.exp(first) * total) / LN10


@kernel
def evidence_table(
    overlaps: np.ndarray, set_sizes: np.ndarray, by_size: np.ndarray, module_sizes: np.ndarray, factorials: np.ndarray
) -> np.ndarray:
    """`evidence` for a modules x sets table of overlaps. `by_size` sorts the sets."""
    table = np.zeros(overlaps.shape)
    # Sets of one size are tested together, and most of them share a few small overlaps.
    known = np.empty(len(factorials))
    known_for = np.full(len(factorials), -1)
    for module in range(len(module_sizes)):
        for j in by_size:
            overlap, key = overlaps[module, j], module * len(factorials) + set_sizes[j]
            if known_for[overlap] != key:
                known_for[overlap] = key
                known[overlap] = evidence(overlap, set_sizes[j], module_sizes[module], factorials)
            table[module, j] = known[overlap]
    return table
