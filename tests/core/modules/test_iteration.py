"""The kernels against their naive twins. float32 may flip a borderline gene, so a few runs may differ."""

from itertools import product

import numpy as np
import pytest

import genetempo
from genetempo.core.modules import iteration
from tests.core.modules import naive

TAU_TIME, TAU_GENE = np.array([0.1, 0.3, 0.5]), np.array([0.1, 0.3])


@pytest.fixture(scope="module")
def values():
    # 40 times and 333 genes: more than one vector of times, and a ragged last tile.
    return genetempo.simulate_modules(n_genes=333, n_times=40, min_times=12, max_times=30, mu=0.5).expression.values


def some_seeds(values, inverted):
    order = np.random.default_rng(0).permutation(len(values))
    return iteration.grow_seeds(iteration.as_tiles(naive.z_scores(values)), order, 15, 25, False, inverted)


def run(for_times, for_genes, rules, seeds, signs, bounds=(0, 40), taus=(TAU_TIME, TAU_GENE)):
    course = iteration.Course(
        iteration.as_rows(for_times), iteration.as_tiles(for_genes), np.array(bounds), np.full(len(bounds) - 1, 6)
    )
    keys = np.random.default_rng(0).integers(1, 2**64, sum(for_times.shape), np.uint64)
    runs = iteration.iterate(course, rules, len(for_times), seeds, signs, *taus, keys)
    pools, every = np.full(len(runs.sizes), len(for_times)), np.arange(len(runs.sizes))
    tau_gene = np.resize(taus[1].repeat(1 + rules.keep_first), len(every))
    steps = iteration.LastSteps(course, rules, pools, tau_gene, runs.active, runs.centres, iteration.blank_view(course))
    members = naive.from_bits(iteration.members(steps, every), len(for_times)) & (runs.sizes > 0)[:, None]
    assert np.array_equal(members.sum(axis=1), runs.sizes)
    return [
        (tuple(np.flatnonzero(genes)), tuple(np.flatnonzero(times))) if genes.any() else None
        for genes, times in zip(members, runs.active, strict=True)
    ]


def assert_agree(found, expected):
    """A run that cycles may end in any state of its cycle."""
    ends = [[None] if states is None else states[states.index(states[-1]) :] for states in expected]
    assert sum(states is not None for states in expected) >= 15
    assert np.mean([state in allowed for state, allowed in zip(found, ends, strict=True)]) >= 0.98


@pytest.mark.parametrize(("disjoint", "inverted"), list(product([False, True], repeat=2)))
def test_seeds_are_the_most_correlated_genes(values, disjoint, inverted):
    order = np.random.default_rng(1).permutation(len(values))
    tiles = iteration.as_tiles(naive.z_scores(values))
    seeds, signs = iteration.grow_seeds(tiles, order, 30, 1000, disjoint, inverted)
    assert [set(seed) for seed in seeds] == [set(seed) for seed in naive.seeds(values, order, 30, disjoint, inverted)]
    correlations = np.corrcoef(values)[seeds[:, :1], seeds]
    assert np.array_equal(signs, np.sign(correlations) if inverted else np.ones_like(signs))


@pytest.mark.parametrize(
    ("distance", "contiguous", "inverted", "window", "rounds", "bounds"),
    [
        ("cosine", True, False, 3, 100, (0, 40)),
        ("cosine", True, True, 3, 3, (0, 40)),
        ("cosine", False, False, 1, 100, (0, 40)),
        ("cosine", True, False, 5, 100, (0, 13, 22, 40)),
        ("euclidean", False, False, 3, 100, (0, 40)),
        ("euclidean", True, True, 3, 100, (0, 20, 40)),
    ],
)
def test_tdisa_follows_its_definition(values, distance, contiguous, inverted, window, rounds, bounds):
    y = naive.unit_power(values) if distance == "cosine" else naive.z_scores(values)
    method = iteration.COSINE if distance == "cosine" else iteration.EUCLIDEAN
    rules = iteration.Rules(method, window // 2, contiguous, inverted, rounds, False, 10, len(y) // 4)
    seeds, signs = some_seeds(values, inverted)
    series = np.split(np.arange(40), bounds[1:-1])
    expected = [
        naive.tdisa_states(
            y, *seed, tt, tg, rounds, inverted, distance, series=series, window=window, contiguous=contiguous
        )
        for seed, tt, tg in product(zip(seeds, signs, strict=True), TAU_TIME, TAU_GENE)
    ]
    assert_agree(run(y, y, rules, seeds, signs, bounds), expected)


def test_isa_follows_its_definition(values):
    rules = iteration.Rules(iteration.SIGNATURE, 0, False, False, 100, False, 10, len(values) // 4)
    seeds, signs = some_seeds(values, False)
    taus = np.array([1.0, 1.5]), np.array([1.0, 2.0])
    expected = [naive.isa_states(values, seed, tt, tg, 100) for seed, tt, tg in product(seeds, *taus)]
    assert_agree(run(naive.z_scores(values), naive.z_scores(values, 0), rules, seeds, signs, taus=taus), expected)


def test_keeping_the_first_round_equals_stopping_there(values):
    y, (seeds, signs) = naive.unit_power(values), some_seeds(values, False)
    rules = iteration.Rules(iteration.COSINE, 1, True, False, 3, True, 10, len(y) // 4)
    both = run(y, y, rules, seeds, signs)
    assert both[::2] == run(y, y, rules._replace(keep_first=False), seeds, signs)
    assert both[1::2] == run(y, y, rules._replace(keep_first=False, rounds=1), seeds, signs)
    assert both[::2] != both[1::2]
