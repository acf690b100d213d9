"""The probability of every edge, given how genes change from each sample to the next."""

import numpy as np

from genetempo.core.preparation.correlation import z_scores
from genetempo.core.regulation.gibbs import RIDGE, SLOTS, STRIDE, Regressions, Tally, draw_inputs, fit_models
from genetempo.core.regulation.transitions import DECAYS, Transitions

SWEEPS = 2
MOST_CURVED = 600  # with more candidates than this, responses are linear
_SLOT_ODDS = 0.5  # that a slot is filled
_SHRINKAGE = 0.3  # the regulators' mean number of targets, times this, is added to each one's
_STIMULUS_SIZE = 3  # in standard deviations of a regulator


def edge_probabilities(
    values: np.ndarray, candidates: np.ndarray, transitions: Transitions, rounds: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Genes x candidates: each edge's posterior probability, and that times its coefficient between z-scores.

    Each round redraws every gene's inputs and then its model, and learns from all genes which of those are common.
    """
    data = regressions(z_scores(values), candidates, transitions)
    genes, width, used = len(values), len(data.inputs), data.candidates * data.shapes + len(transitions.stimuli)
    tally = Tally(np.zeros(width), *np.zeros((2, genes, len(candidates)), np.float32))
    # Start from the second decay with plain noise; and late, which cannot mistake effects for causes.
    slots, models = np.full((genes, SLOTS), -1), np.full(genes, transitions.models // len(DECAYS))
    odds, popularity = np.zeros(width, np.float32), np.ones(transitions.models)
    residuals, determinants = np.empty((2, genes, transitions.models))
    odds[:used] = _SLOT_ODDS / used
    log_scales = np.repeat([kinetics.log_scale for kinetics in transitions.kinetics], 2)
    for number in range(-(rounds // 2), rounds):
        if number == 0:  # until now the chain was settling
            tally.edges[:] = tally.effects[:] = 0
        tally.inputs[:] = 0
        draw_inputs(
            data, np.argsort(models, kind="stable"), models, odds, slots, rng.random((genes, SWEEPS * SLOTS)), tally
        )
        odds[:used] = _learnt_odds(tally.inputs[:used], data.shapes, data.candidates)
        fit_models(data, slots, residuals, determinants)
        evidence = -((len(transitions.starts) - 1) * np.log(residuals) + np.log(determinants)) / 2 - log_scales
        models, popularity = _draw_models(evidence, popularity, rng)
    np.divide(tally.edges, rounds, out=tally.edges)
    np.divide(tally.effects, rounds, out=tally.effects)
    return tally.edges, tally.effects


def regressions(scores: np.ndarray, candidates: np.ndarray, transitions: Transitions) -> Regressions:
    curves = [scores[candidates]]
    if len(candidates) <= MOST_CURVED:  # a response may level off as the regulator rises, or as it falls
        bounded = curves[0].clip(-2.5, 2.5)
        curves += [z_scores(-np.exp(-bounded)), z_scores(np.exp(bounded))]
    starts, regulators = transitions.starts, np.vstack(curves).astype(np.float32)
    early = np.vstack([regulators[:, starts], _STIMULUS_SIZE * transitions.stimuli])
    rises = np.pad(regulators[:, starts + 1] - regulators[:, starts], ((0, len(transitions.stimuli)), (0, 0)))
    before, after = (scores[:, columns].astype(np.float32) for columns in (starts, starts + 1))
    responses = np.empty((len(scores), len(starts), transitions.models), np.float32)
    by_model = np.zeros((transitions.models, len(starts), -(-len(early) // STRIDE) * STRIDE), np.float32)
    for number, kinetics in enumerate(transitions.kinetics):
        responses[..., 2 * number : 2 * number + 2] = ((after - kinetics.kept * before) @ kinetics.whiten.T)[..., None]
        for timing, levels in enumerate((early, early + kinetics.late * rises)):
            by_model[2 * number + timing, :, : len(early)] = kinetics.whiten @ (kinetics.gains * levels).T
    own = np.full(len(scores), -1)
    own[candidates] = np.arange(len(candidates))
    return Regressions(
        responses=responses,
        inputs=np.ascontiguousarray(by_model.transpose(2, 1, 0)),
        by_model=by_model,
        squares=np.einsum("msu,msu->mu", by_model, by_model) + np.float32(RIDGE),
        products=np.empty((by_model.shape[2] + 1, by_model.shape[2]), np.float32),
        gains=np.repeat([1 / kinetics.gain for kinetics in transitions.kinetics], 2).astype(np.float32),
        own=own,
        candidates=len(candidates),
        shapes=len(curves),
    )


def _learnt_odds(uses: np.ndarray, shapes: int, candidates: int) -> np.ndarray:
    """Prior odds from how many genes use each input. Regulators tend to be hubs, and to keep their shape."""
    curves, stimuli = uses[: shapes * candidates].reshape(shapes, -1) + 1e-6, uses[shapes * candidates :]
    targets, usual = curves.sum(axis=0), curves.sum(axis=1, keepdims=True) / curves.sum()
    appeal = (targets + _SHRINKAGE * targets.mean()) / (1 + _SHRINKAGE)
    expected = np.r_[(appeal * (curves + 2 * usual) / (targets + 2)).ravel(), stimuli + _SHRINKAGE]
    return _SLOT_ODDS * expected / expected.sum()


def _draw_models(
    evidence: np.ndarray, popularity: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A model for each gene, from genes x models of log likelihoods; and about how many genes follow each."""
    likelihoods = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -100))
    for _ in range(5):
        popularity = popularity * (1 / (likelihoods @ popularity) @ likelihoods) + 0.5
    running = (likelihoods * popularity).cumsum(axis=1)
    return np.argmax(running >= rng.random((len(running), 1)) * running[:, -1:], axis=1), popularity
