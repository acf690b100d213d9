"""The few patterns over samples that a module's genes share."""

import numpy as np

PATTERNS = 6
_NOISE_EDGE = 4


def main_patterns(y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The maps from the columns of `y` to its main patterns and back, and which patterns stand clear of noise.

    Damping would raise the noise in the others. The first pattern shows only the sum of a module's regulators. The
    weaker ones tell them apart, so they are lifted halfway to it on a log scale, as far as they stand clear.
    """
    _, lengths, axes = np.linalg.svd(y, full_matrices=False)
    variances = np.maximum(lengths**2, 1e-6 * lengths[0] ** 2 + 1e-300)
    main, axes = variances[:PATTERNS], axes[:PATTERNS]
    signal = 1 - _NOISE_EDGE * np.median(variances) / main
    lifts = np.sqrt(np.maximum(signal * np.sqrt(main[0] / main), 1))
    return axes.T * lifts, axes / lifts[:, None], (signal > 0) | (main == main[0])
