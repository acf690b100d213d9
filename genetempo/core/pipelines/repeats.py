"""What a step with `for_each` is repeated over: groups of samples, or the files of a list."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from genetempo.core.errors import InputError, clip, count, examples
from genetempo.core.pipelines.definition import MOST_REPEATS


class Repeat(NamedTuple):
    key: str
    """As in `cluster[subject=3]`."""
    label: str
    """As in a table that compares the repeats."""
    where: Sequence[str] = ()
    position: int | None = None


def varying_columns(samples: pl.DataFrame, columns: Sequence[str]) -> list[str]:
    """One that does not vary plays no part, but one must."""
    if unknown := [name for name in columns if name not in samples.columns]:
        raise _refusal(f"The samples have no column {examples(unknown)}. They have: {examples(samples.columns, 12)}.")
    varying = [name for name in dict.fromkeys(columns) if samples[name].n_unique() > 1]
    if not varying:
        raise _refusal(
            f"It is repeated for each {' and '.join(columns)}, but the samples do not differ in that. Give a sample "
            "sheet that tells them apart, or set for_each to another column."
        )
    return varying


def over_samples(samples: pl.DataFrame, columns: Sequence[str]) -> list[Repeat]:
    """A repeat for each combination of the columns."""
    for name in (varying := varying_columns(samples, columns)):
        if len(blank := samples.filter(pl.col(name).is_null())["sample"]):
            raise _refusal(
                f"It is repeated for each {name}, which {count(len(blank), 'sample')} lack: {examples(blank)}."
            )
    repeats = []
    for values in samples.select(varying).unique(maintain_order=True).cast(pl.String).rows():
        if odd := [value for value in values if value != value.strip().removeprefix("=")]:  # a clause would lose these
            raise _refusal(f"The value {examples(odd)} starts with = or has a space at an end. Rename it.")
        where = [f"{name}={value}" for name, value in zip(varying, values, strict=True)]
        repeats.append(Repeat(",".join(map(clip, where)), "/".join(map(clip, values)), where))
    return _checked(repeats)


def over_files(names: Sequence[str]) -> list[Repeat]:
    """Each is called after its file, or by its number if that would not tell them apart."""
    labels = [clip(name.partition(".")[0]) for name in names]
    if len(set(labels) - {""}) < len(labels):
        labels = [str(number + 1) for number in range(len(labels))]
    return _checked([Repeat(label, label, position=position) for position, label in enumerate(labels)])


def _checked(repeats: list[Repeat]) -> list[Repeat]:
    if len(repeats) > MOST_REPEATS:
        raise _refusal(f"It would be repeated {len(repeats):,} times, and the limit is {MOST_REPEATS}.")
    if len({repeat.key for repeat in repeats}) < len(repeats):
        raise _refusal("Some of the values that it is repeated for differ only after 50 characters. Shorten them.")
    return repeats


def _refusal(message: str) -> InputError:
    return InputError("invalid_pipeline", message, pointer="/for_each")
