"""The one place where ids are matched: those of two sources, or repeats within one."""

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, examples

MIN_MATCHED_SHARE = 0.05
_KEYS_AT_ONCE = 100_000  # so that what is worked out on the way stays in the processor's cache
_ENSEMBL_SUFFIX = r"^(ENS[A-Z]*[GTP]\d{11})(?:\.\d+)?(?:_PAR_Y)?$"


def match_ids(ids: pl.Series, reference: pl.Series) -> np.ndarray:
    """The position of each id in `reference`, or -1.

    Ids match as written, except that an Ensembl version or `_PAR_Y` is ignored where nothing matches exactly.
    """
    positions = _positions(ids, reference)
    if (positions < 0).any() and reference.str.starts_with("ENS").any():
        bare = _positions(ids.str.replace(_ENSEMBL_SUFFIX, "$1"), reference.str.replace(_ENSEMBL_SUFFIX, "$1"))
        positions = np.where(positions < 0, bare, positions)
    return positions


def _positions(ids: pl.Series, reference: pl.Series) -> np.ndarray:
    firsts = first_rows(pl.concat([reference.cast(pl.String), ids.cast(pl.String)]))[len(reference) :]
    return np.where(firsts < len(reference), firsts, np.int64(-1))


def first_rows(keys: pl.Series) -> np.ndarray:
    """For each key, the row in which it first appears. This takes under half the time of a window or a join."""
    keys, size = keys.rechunk(), 2 ** max(len(keys), min(16 * len(keys), _KEYS_AT_ONCE)).bit_length()
    earliest = np.full(size, len(keys), np.uint32)  # the first row whose key fell into each slot
    firsts, clashes = np.empty(len(keys), np.uint32), np.empty(len(keys), bool)
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        own = keys.slice(start, _KEYS_AT_ONCE)
        rows, slots = slice(start, start + len(own)), own.hash(len(keys)).to_numpy().view(np.int64) & (size - 1)
        np.minimum.at(earliest, slots, np.arange(rows.start, rows.stop, dtype=np.uint32))
        firsts[rows] = earliest[slots]
        clashes[rows] = own.ne_missing(keys.gather(firsts[rows])).to_numpy()
    # Keys that share a slot with an earlier, other key are placed again, by another hash.
    if len(clashing := np.flatnonzero(clashes)):
        firsts[clashing] = clashing[first_rows(keys.gather(clashing))]
    return firsts


def numbered(firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From `first_rows`: the first row of each distinct key, and each row's key as a position in that list."""
    distinct = np.flatnonzero(firsts == np.arange(len(firsts), dtype=firsts.dtype))
    numbers = np.empty(len(firsts), np.int32)
    numbers[distinct] = np.arange(len(distinct))
    return distinct, numbers[firsts]


def match_or_refuse(
    ids: pl.Series, reference: pl.Series, ids_name: str, reference_name: str, noun: str = "genes"
) -> np.ndarray:
    """`match_ids`, refusing sources that hardly overlap: they use another kind of id, or another species."""
    positions = match_ids(ids, reference)
    matched = int((positions >= 0).sum())
    if matched >= max(1, MIN_MATCHED_SHARE * min(len(ids), len(reference))):
        return positions
    fix = "Use the same kind of id, and the same species, on both sides."
    if (match_ids(ids.str.to_uppercase(), reference.str.to_uppercase()) >= 0).sum() > 2 * matched + 1:
        fix = f"Many differ only in letter case, as mouse and human symbols do. {fix}"
    share = f"Only {matched:,}" if matched else "None"
    raise InputError(
        "ids_do_not_match",
        f"{share} of the {len(ids):,} {noun} in {ids_name} are among the {len(reference):,} in "
        f"{reference_name}. Ids in {ids_name}: {examples(iter(ids.filter(positions < 0)))}. "
        f"Ids in {reference_name}: {examples(iter(reference))}. {fix}",
    )
