"""The search that TDISA, ISA and their enrichment-constrained forms share: from expression to candidate modules."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression
from genetempo.core.modules import iteration
from genetempo.core.modules.parameters import SEED_SIZES, Settings, check_genes, fewest_times
from genetempo.core.modules.windows import scale_to_window
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.profiles import profiles
from genetempo.core.sharded import Arrays, blocks, concatenate

_METHODS = {"cosine": iteration.COSINE, "euclidean": iteration.EUCLIDEAN, "signature": iteration.SIGNATURE}
_SEEDS_PER_PART = 32


class Candidates(NamedTuple):
    """The distinct results of a search, by rising size."""

    active: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray
    pools: np.ndarray  # how many of the most variable genes each was found among
    origins: np.ndarray  # the first run that found each: a flat index into `found`
    found: np.ndarray  # seeds x tau_time x tau_gene x (last round, first round): the candidate, or -1


class Search:
    """Prepared data and seeds. Genes are ordered by falling amplitude, so the most variable are a prefix."""

    def __init__(self, expression: Expression, settings: Settings) -> None:
        self.settings = settings
        fewest = fewest_times(settings.min_times, settings.differences)
        course = profiles(expression, fewest_times=fewest, centre=settings.centre)
        # Sorting by id first makes the result independent of the rows' order.
        course = course.take_genes(course.genes.arg_sort().to_numpy())
        series = [course.values[:, part] for part in course.series]
        if settings.differences:
            note("differences_taken", "The steps between time points were compared, whatever their length.")
            series = [np.diff(values) for values in series]
        compared = np.hstack(series)
        order = np.argsort(-(compared**2).sum(axis=1), kind="stable")
        self.course, compared = course.take_genes(order), compared[order]
        n_genes, lengths = len(order), np.array([values.shape[1] for values in series])
        check_genes(n_genes, settings.seeding, settings.min_size, settings.max_fraction)

        scale = np.sqrt(compared.shape[1])  # from a length of 1 to a root mean square of 1
        z_scores = unit_rows(compared) * scale
        for_times = scale_to_window(compared, slice(None)) * scale if settings.method == "cosine" else z_scores
        self.for_genes = unit_rows(compared.T).T * np.sqrt(n_genes) if settings.method == "signature" else for_times
        usual = 5 if settings.method == "euclidean" else 6
        min_times = np.full(len(lengths), settings.min_times) if settings.min_times else np.clip(lengths - 1, 3, usual)
        if settings.method != "signature" and np.ptp(min_times) == 0:
            settle(min_times=int(min_times[0]))
        self.kernel_course = iteration.Course(
            iteration.as_rows(for_times),
            iteration.as_tiles(self.for_genes),
            np.concatenate([[0], np.cumsum(lengths)]),
            min_times,
        )
        self._rules = iteration.Rules(
            _METHODS[settings.method],
            settings.window // 2,
            settings.contiguous,
            settings.allow_inverted,
            settings.rounds,
            settings.keep_first,
            settings.min_size,
            int(n_genes * settings.max_fraction),
        )
        rng = np.random.default_rng([settings.seed, 0])
        self._keys = rng.integers(1, 2**64, n_genes + compared.shape[1], np.uint64)
        self.parts = list(self._seed_parts(iteration.as_tiles(z_scores), rng))

    def _seed_parts(self, tiles: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Seeds among each share of most variable genes. The smaller shares leave their unused budget to the larger."""
        settings, n_genes = self.settings, len(self.course.genes)
        size, budget = settings.seed_size or SEED_SIZES[settings.seeding], settings.max_seeds
        fewest = max(size, settings.min_size)
        pools = sorted({max(fewest, int(n_genes * share)) for share in settings.variable_fractions})
        for done, pool in enumerate(pools):
            most = max(1, budget // (len(pools) - done))
            seeds, signs = iteration.grow_seeds(
                tiles, rng.permutation(pool), size, most, settings.seeding == "paper", settings.allow_inverted
            )
            budget -= len(seeds)
            if len(seeds) == most:
                note(
                    "seeds_capped",
                    f"The search drew a sample of the possible seeds (max_seeds = {settings.max_seeds}).",
                )
            yield from ((pool, seeds[rows], signs[rows]) for rows in blocks(len(seeds), _SEEDS_PER_PART))

    def run(self, part: tuple[int, np.ndarray, np.ndarray]) -> Arrays:
        taus = np.array(self.settings.tau_time, float), np.array(self.settings.tau_gene, float)
        runs = iteration.iterate(self.kernel_course, self._rules, *part, *taus, self._keys)
        _, first = np.unique(runs.keys, return_index=True)
        first = np.sort(first[runs.sizes[first] > 0])
        distinct = {name: values[first] for name, values in runs._asdict().items()}
        return distinct | {"pools": np.full(len(first), part[0]), "run_keys": runs.keys}

    def merge(self, parts: Iterator[Arrays]) -> Arrays:
        """The fields of `Candidates`."""
        joined = concatenate(parts)
        keys, rows = np.unique(joined["keys"], return_index=True)
        # Ties are later broken by position. On the same genes the longer run is better; of scattered times, those
        # that stand out most together.
        merit = joined["active"][rows].sum(axis=1)
        if not self.settings.contiguous:
            heights = np.abs(joined["centres"][rows])
            merit = (heights.sum(axis=1) / np.maximum(heights.max(axis=1), 1e-30)) ** 2 / merit
        order = np.lexsort((rows, -merit, joined["sizes"][rows]))
        finished = np.flatnonzero(joined["run_keys"])
        found = np.full(len(joined["run_keys"]), -1, np.int32)
        found[finished] = np.argsort(order)[np.searchsorted(keys, joined["run_keys"][finished])]
        shape = (-1, len(self.settings.tau_time), len(self.settings.tau_gene), 1 + self.settings.keep_first)
        return {name: joined[name][rows[order]] for name in ("active", "centres", "sizes", "pools")} | {
            "origins": finished[np.unique(found[finished], return_index=True)[1]],
            "found": found.reshape(shape),
        }

    def last_steps(self, found: Candidates) -> iteration.LastSteps:
        _, _, at_gene, _ = np.unravel_index(found.origins, found.found.shape)
        tau_gene, view = np.array(self.settings.tau_gene, float)[at_gene], iteration.blank_view(self.kernel_course)
        return iteration.LastSteps(
            self.kernel_course, self._rules, found.pools, tau_gene, found.active, found.centres, view
        )

    def members(self, found: Candidates, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` candidates' genes, a bit each, in words of 32."""
        return iteration.members(self.last_steps(found), chosen)
