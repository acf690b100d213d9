"""A module's eigengene: the first principal component of its members' standardised profiles."""

import numpy as np

from genetempo.core.preparation.correlation import unit_rows


def eigengenes(units: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Modules x samples, of length 1 and in step with the members' mean; and the share of variance that each holds."""
    modules = labels.max() + 1
    axes, shares = np.zeros((modules, units.shape[1])), np.zeros(modules)
    for module in range(modules):
        members = units[labels == module]
        _, lengths, directions = np.linalg.svd(members, full_matrices=False)
        axes[module] = np.copysign(1, members.sum(axis=0) @ directions[0]) * directions[0]
        shares[module] = lengths[0] ** 2 / len(members)
    return axes, shares


def renumbered(labels: np.ndarray) -> np.ndarray:
    """Without gaps. -1 stays."""
    return np.unique(np.r_[-1, labels], return_inverse=True)[1][1:] - 1


def without_weak_members(units: np.ndarray, labels: np.ndarray, least: float, signed: bool, size: int) -> np.ndarray:
    """Drop genes whose correlation with their eigengene is under `least`, and modules that then fall under `size`."""
    axes = np.vstack([eigengenes(units, labels)[0], np.zeros(units.shape[1])])
    membership = np.einsum("gt,gt->g", units, axes[labels])
    labels = np.where((membership if signed else np.abs(membership)) < least, -1, labels)
    return renumbered(np.where(np.bincount(labels + 1)[labels + 1] < size, -1, labels))


def merged(units: np.ndarray, labels: np.ndarray, height: float) -> np.ndarray:
    """Join modules whose eigengenes cluster within `height` in 1 - correlation, until none do."""
    from scipy.cluster.hierarchy import fcluster, linkage

    while labels.max() > 0:
        axes = unit_rows(eigengenes(units, labels)[0])
        apart = (1 - axes @ axes.T)[np.triu_indices(len(axes), 1)].clip(0)
        groups = fcluster(linkage(apart, "average"), height, "distance") - 1
        if groups.max() == labels.max():
            break
        labels = np.r_[groups, -1][labels]
    return labels
