"""The waves from which series are made that are as smooth as a gene's."""

import numpy as np


def walk_modes(steps: np.ndarray) -> np.ndarray:
    """Times x waves: the principal axes of a random walk with steps of these variances, from the level upwards.

    Equal steps give cosines. Unlike a Fourier basis, they do not join a series' end to its start.
    """
    shares = np.maximum(steps / steps.max(initial=0), 1e-6)
    differences = np.diff(np.eye(len(steps) + 1), axis=0) / np.sqrt(shares)[:, None]
    modes = np.linalg.eigh(differences.T @ differences)[1]
    return modes * np.where(modes[-1] < 0, -1, 1)  # so that like series get like waves
