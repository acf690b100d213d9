"""Gaussian mixtures with full covariances, by expectation maximisation.

A Gaussian's log density is linear in a row's terms (1, x, and the products of x). So with those terms tabulated, each
half of a round is one matrix product for all the components.
"""

from typing import NamedTuple

import numpy as np

_MOST_ROUNDS, _STILL = 100, 1e-3  # in mean log-likelihood


class Mixture(NamedTuple):
    posteriors: np.ndarray
    """Components x rows."""
    log_likelihood: float
    aic: float


def term_count(points: int) -> int:
    return (points + 1) * (points + 2) // 2


def quadratic_terms(values: np.ndarray) -> np.ndarray:
    """Terms x rows: the upper triangle of the outer product of (1, x), with x centred."""
    columns = np.vstack([np.ones(len(values)), (values - values.mean(axis=0)).T])
    terms, start = np.empty((term_count(values.shape[1]), len(values))), 0
    for first, column in enumerate(columns):
        np.multiply(column, columns[first:], out=terms[start : start + len(columns) - first])
        start += len(columns) - first
    return terms


def fit_mixture(terms: np.ndarray, labels: np.ndarray, ridge: float) -> Mixture:
    """Start from a component for each label in use, and add `ridge` to every variance."""
    side, likelihood = int(np.sqrt(2 * len(terms))), -np.inf
    upper, lower = np.triu_indices(side)
    posteriors = (labels == np.unique(labels)[:, None]).astype(float)
    moments, forms = np.empty((2, len(posteriors), side, side))
    for _ in range(_MOST_ROUNDS):
        moments[:, upper, lower] = moments[:, lower, upper] = posteriors @ terms.T
        sizes = moments[:, 0, 0] + 1e-15
        means = moments[:, 1:, :1] / sizes[:, None, None]
        covariances = moments[:, 1:, 1:] / sizes[:, None, None] - means * means.mT + ridge * np.eye(side - 1)
        forms[:, 1:, 1:] = precisions = np.linalg.inv(covariances)
        pulls = precisions @ means
        forms[:, :1, 1:] = -pulls.mT
        forms[:, 0, 0] = (means * pulls).sum(axis=(1, 2)) + np.linalg.slogdet(2 * np.pi * covariances)[1]
        forms[:, 0, 0] -= 2 * np.log(sizes / len(labels))
        logs = (forms[:, upper, lower] * np.where(upper == lower, -0.5, -1)) @ terms
        highest = logs.max(axis=0)
        logs -= highest
        posteriors = np.exp(np.maximum(logs, -100, out=logs), out=logs)  # denormal numbers are slow
        totals = posteriors.sum(axis=0)
        posteriors /= totals
        before, likelihood = likelihood, float((highest + np.log(totals)).sum())
        if abs(likelihood - before) < _STILL * len(labels):
            break
    return Mixture(posteriors, likelihood, 2 * (len(posteriors) * len(terms) - 1 - likelihood))
