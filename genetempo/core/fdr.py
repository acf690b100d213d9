"""False discovery rates."""

import numpy as np

ALPHA = 0.05
"""An adjusted p up to this is significant."""


def benjamini_hochberg(p: np.ndarray, tests: int | None = None, repeats: np.ndarray | None = None) -> np.ndarray:
    """Adjust p-values. If they are only the smallest of more `tests`, values under the cut-off used are exact.

    With `repeats`, each p-value stands for that many tests.
    """
    order = np.argsort(p)
    ranks = np.arange(1, len(p) + 1) if repeats is None else np.cumsum(repeats[order])
    scaled = p[order] * (tests or ranks.max(initial=0)) / ranks
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return adjusted
