"""The Ipsen-Mikhailov distance: how differently two networks would ring (Jurman et al. 2015)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genetempo.core.networks.eigenvalues import laplacian_eigenvalues
from genetempo.core.sharded import blocks

_PANEL_POINTS = 20
_TAIL_PANELS = 16


@dataclass(frozen=True)
class Spectra:
    """Spectral densities of networks on `nodes` nodes, as vectors whose Euclidean distance is the IM distance.

    The vectors are the densities at the points of a Gauss-Legendre rule. Unlike the closed form, that takes time in
    proportion to the nodes and not their square, and loses nothing to cancellation between similar networks.
    """

    nodes: int
    directed: bool

    def of(self, weights: np.ndarray) -> np.ndarray:
        if self.directed:  # each node is split in two: where its edges start, and where they end
            weights = np.block([[np.zeros_like(weights), weights.T], [weights, np.zeros_like(weights)]])
        eigenvalues = laplacian_eigenvalues(weights).round(5)  # as nettools does, which made the published figures
        return self._density(*np.unique(eigenvalues[1:], return_counts=True), self.gamma)

    @cached_property
    def gamma(self) -> float:
        """The half-width of each peak, which puts the empty and the complete network at distance 1."""
        n, low, high = self.nodes, 0.2, 0.6
        complete = np.array([[n - 2, n, 2 * n - 2], [n - 1, n - 1, 1]] if self.directed else [[n], [1]])
        while (gamma := (low + high) / 2) not in (low, high):
            gap = self._density(np.zeros(1), np.ones(1), gamma) - self._density(complete[0], complete[1], gamma)
            low, high = (gamma, high) if gap @ gap > 1 else (low, gamma)
        return gamma

    @cached_property
    def _rule(self) -> tuple[np.ndarray, np.ndarray]:
        """Points, and the roots of their weights. Panels are 1 wide as far as a frequency can lie, and then double."""
        top = math.ceil(math.sqrt(2 * self.nodes))
        borders = np.r_[np.arange(top + 1), top + 2.0 ** np.arange(_TAIL_PANELS)]
        points, weights = np.polynomial.legendre.leggauss(_PANEL_POINTS)
        halves = np.diff(borders)[:, None] / 2
        return (borders[:-1, None] + halves * (points + 1)).ravel(), np.sqrt(halves * weights).ravel()

    def _density(self, eigenvalues: np.ndarray, repeats: np.ndarray, gamma: float) -> np.ndarray:
        (points, roots), frequencies = self._rule, np.sqrt(np.abs(eigenvalues))
        density = np.zeros(len(points))
        for block in blocks(len(frequencies), 32):
            density += repeats[block] @ (gamma / ((points - frequencies[block, None]) ** 2 + gamma**2))
        return density * roots / (repeats @ (np.pi / 2 + np.arctan(frequencies / gamma)))
