"""The design of an experiment, from columns that describe its samples or else from their names."""

from collections.abc import Sequence

import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats import sample_names
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.table import is_called, words
from genetempo.core.formats.times import UNIT, read_times, unit_called, unit_of_column
from genetempo.core.journal import note
from genetempo.core.kinds import SampleSheet

_PLAIN_TIME = rf"(time( point)?s?|zeit|(tp|t)\b)( in)?( ({UNIT}))?"
TIME = rf"{_PLAIN_TIME}|(?![a-z]$)({UNIT})( (post|after|since|of|pi)\b.*)?|.*\btime( point)?s?\b.*"
REPLICATE = r"(bio(logical)? )?(rep|repl|replicate)s?( (id|no|number))?"
SUBJECT = r"(subject|donor|patient|individual|participant|animal|mouse|volunteer)( (id|no|number))?"
CONDITION = (
    r"(.* )?(condition|cond|treatment|genotype|strain|group|infection|virus|stimulus|stimulation|drug|compound|agent"
    r"|dose|cell line|cell type|tissue|diet|perturbation|mutant|knock (down|out)|sirna|medium|temperature|disease"
    r"|infected|treated|phenotype|exposure|ecotype|cultivar)s?( (name|type|status|state|variation|ch1))?"
)
_FACTORS = {"replicate": REPLICATE, "subject": SUBJECT, "series": "series"}
_TECHNICAL = r".*(batch|lane|run|flow cell|plate|well|date|tech|fastq|file|strand|layout|replicate|as given).*"

Columns = dict[str, pl.Series]


def describe_samples(
    names: Sequence[str], columns: pl.DataFrame, labels: Sequence[str], lines: Sequence[int], options: ReadOptions
) -> SampleSheet:
    """`columns` describe the samples in any words. What they do not say is looked for in `labels`."""
    rest = {column.name: column for column in columns}
    time_column = _time_column(rest, options)
    split = None if time_column or options.time_map else sample_names.days_and_hours(labels)
    split = split or sample_names.split_times(labels, options)
    times, unit = _times(rest, time_column, split, lines, options)
    found = {"time": pl.Series(times or [None] * len(names), dtype=pl.Float64)}
    if untimed := [name for name, time in zip(names, found["time"], strict=True) if time is None]:
        message = f"No time is known for {count(len(untimed), 'sample')}: {examples(untimed, 3)}."
        note("times_missing", f"{message} A sample sheet with the columns sample and time gives them.")
    rest = {name: column for name, column in rest.items() if column.count()}
    for factor, pattern in _FACTORS.items():
        if called := [name for name in rest if is_called(name, pattern)]:
            found[factor] = _one_spelling(rest.pop(called[0]))
    if (condition := _condition(rest, found, options)) is not None:
        found["condition"] = condition
    if found["time"].count() and labels:
        found |= _from_names(split.rests if split else labels, found, bool(split), options)
    if "condition" in found and len(unknown := pl.Series(names).filter(found["condition"].is_null())):
        message = f"No condition is known for {count(len(unknown), 'sample')}: {examples(unknown, 3)}."
        note("conditions_missing", f"{message} They form a series of their own, unless the sample sheet names theirs.")
    _note_lookalikes(found, rest)
    reserved = ("sample", "time", "condition", *_FACTORS)
    kept = {f"{name}_as_given" if name in reserved else name: column for name, column in rest.items()}
    return SampleSheet(pl.DataFrame({"sample": names} | found | kept), unit)


def _splits(column: pl.Series, *others: pl.Series) -> bool:
    """Whether `column` tells apart samples that `others` do not."""
    return len(set(zip(column, *others, strict=True))) > max(1, len(set(zip(*others, strict=True))))


def _times(
    columns: Columns, name: str | None, split: sample_names.Labels | None, lines: Sequence[int], options: ReadOptions
) -> tuple[list[float | None], str | None]:
    """From the column `name`, which is taken out of `columns`; else from the names; else from any labels."""
    if name is not None:
        labels = columns.pop(name)
        if units := next((other for other in columns if is_called(other, "(unit )?(time )?units?")), None):
            known = columns[units].map_elements(unit_called, pl.String)
            labels = labels.zip_with(known.is_null() | ~labels.str.contains(r"\d$").fill_null(False), labels + known)
        return read_times(labels.to_list(), options, unit=unit_of_column(name), lines=lines)
    if split:
        note("times_from_names", f"Times were read from the sample names, such as {split.times[-1]!r}.")
        try:
            return read_times(split.times, options)
        except InputError as error:
            message = f"{error.message} List any column that is no sample in the option annotation_columns."
            raise InputError(error.code, message) from None
    for name, column in columns.items():
        if inner := _split_column(column, options):
            note("time_column_chosen", f"Times were read from the column {name!r}. See time_column.")
            return read_times(inner.times, options, lines=lines)
    return [], None


def _split_column(column: pl.Series, options: ReadOptions) -> sample_names.Labels | None:
    """None unless every value holds a time, and they differ."""
    if not all(value and sample_names.is_timed(value) for value in column):
        return None
    split = sample_names.split_times(column.to_list(), options)
    return split if split and len(set(split.times)) > 1 else None


def _choose(columns: Columns, wanted: str) -> str:
    for name in columns:
        if words(name) == words(wanted):
            return name
    message = f"No column called {wanted!r} describes the samples. Choose among: {examples(list(columns), 12)}."
    raise InputError("missing_column", message)


def _time_column(columns: Columns, options: ReadOptions) -> str | None:
    if options.time_column:
        return _choose(columns, options.time_column)
    called = [name for name in columns if is_called(name, TIME) and not is_called(name, ".*(units?|as given)")]
    # Clock times and dates beside the times of the course are no rivals to them.
    called = [name for name in called if not columns[name].str.contains(r"\d[:/]\d|^\d{4}-").any()] or called
    called.sort(
        key=lambda name: (not _splits(columns[name]), not unit_of_column(name), not is_called(name, _PLAIN_TIME))
    )
    if len(called) > 1:
        if any(_splits(columns[name], columns[called[0]]) for name in called[1:]):
            message = f"The columns {examples(called)} hold different times. Name one in the option time_column."
            raise InputError("ambiguous_time", message)
        note("time_column_chosen", f"Times are from {called[0]!r}, not {examples(called[1:])}. See time_column.")
    return called[0] if called else None


def spelling_key(labels: pl.Expr) -> pl.Expr:
    """What two spellings of one label have in common."""
    return labels.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")


def _one_spelling(column: pl.Series) -> pl.Series:
    """`Mock` among `mock` is a slip of the hand, and would split a series in two."""
    column = column.str.replace(r"^(\d+)\.0$", "$1")
    key = spelling_key(pl.col("value"))
    frame = column.to_frame("value").with_columns(key=key, uses=pl.len().over("value"))
    # Short labels that differ in case, such as the genotypes Aa and aa, may be meant to.
    usual = pl.col("value").get(pl.col("uses").arg_max()).over("key")
    slip = (pl.col("key").str.len_chars() > 2) | (pl.col("uses") == 1)
    merged = frame.select(pl.when(slip).then(usual).otherwise("value")).to_series()
    if len(changed := column.filter(column != merged).unique(maintain_order=True)):
        note("spellings_merged", f"In {column.name!r}, these took the spelling of the others: {examples(changed)}.")
    return merged.alias(column.name)


def _condition(columns: Columns, found: Columns, options: ReadOptions) -> pl.Series | None:
    """Join the columns that tell samples apart, so that unlike samples are never averaged as replicates."""
    if options.condition_columns is None:
        parts = _condition_parts(columns, found, options)
    else:
        parts = [_one_spelling(columns[_choose(columns, name)]) for name in options.condition_columns]
    if not parts:
        return None
    names = [part.name for part in parts]
    if len(parts) == 1 and words(names[0]) == "condition":
        del columns[names[0]]
    else:
        message = f"The condition is made of {examples(names)}. The option condition_columns chooses others."
        note("condition_from_columns", message)
    return pl.Series(["_".join(filter(None, row)) or None for row in zip(*parts, strict=True)], dtype=pl.String)


def _condition_parts(columns: Columns, found: Columns, options: ReadOptions) -> list[pl.Series]:
    called = [name for name in columns if is_called(name, CONDITION) and not is_called(name, _TECHNICAL)]
    called.sort(key=lambda name: (words(name) != "condition", is_called(name, "(.* )?group")))
    candidates = [_without_times(_one_spelling(columns[name]), options) for name in called]
    times, parts = found["time"], list[pl.Series]()
    for column in candidates:
        # `early` and `late` only rename times, and would cut a series in pieces.
        renames_times = _splits(times) and not _splits(times, column) and not _splits(column, times, *parts)
        if _splits(column, *parts) and (words(column.name) == "condition" or not renames_times):
            parts.append(column)
    if times.count() and ("replicate" in found or "subject" in found):
        # Two samples cannot both be replicate 1 of one time, so whatever tells them apart is a condition.
        for name, column in columns.items():
            is_factor = 2 * column.n_unique() <= len(column) and not is_called(name, _TECHNICAL)
            if is_factor and name not in called and _splits(column, *found.values(), *parts):
                parts.append(column)
    return parts or [column for column in candidates if column.count() and not _splits(column)][:1]


def _without_times(column: pl.Series, options: ReadOptions) -> pl.Series:
    """A group such as `wt_2h` is the condition `wt`."""
    if not (split := _split_column(column, options)):
        return column
    note("times_taken_from_condition", f"The times in the column {column.name!r} are no part of the condition.")
    return pl.Series(column.name, [rest.strip("_-. ") or None for rest in split.rests], pl.String)


def _from_names(rests: Sequence[str], found: Columns, are_timed: bool, options: ReadOptions) -> Columns:
    """The factors that the names give and no column does."""
    named = {factor: pl.Series(values, dtype=pl.String) for factor, values in sample_names.design(rests).items()}
    known = [found[factor] for factor in _FACTORS if factor in found]
    recurring = {factor: column for factor, column in named.items() if are_timed or not column.is_unique().all()}
    new = {} if known else {factor: column for factor, column in recurring.items() if factor != "condition"}
    is_open = "condition" not in found and "series" not in found and options.condition_columns is None
    if is_open and (condition := named.get("condition")) is not None:
        is_known = any(not _splits(condition, column) and not _splits(column, condition) for column in known)
        # Names without times may be mere labels, unless they recur from time to time.
        if not is_known and (are_timed or _splits(found["time"], condition)):
            new["condition"] = condition
    if new:
        said = (
            f"{factor}s {examples(column.drop_nulls().unique(maintain_order=True))}" for factor, column in new.items()
        )
        note("design_from_names", f"The sample names gave the {'; '.join(said)}. A sample sheet overrides them.")
    return new


def _note_lookalikes(found: Columns, rest: Columns) -> None:
    """Warn where a column that was not understood is all that tells samples apart."""
    telling = [
        name for name, column in rest.items() if not column.is_unique().all() and _splits(column, *found.values())
    ]
    if telling and not found["time"].has_nulls():
        note(
            "samples_taken_for_replicates",
            f"Samples that differ only in {examples(telling)} count as replicates. If they are not, name the columns "
            "that make a condition in the option condition_columns.",
        )
