"""Labels to times. A time with a unit becomes hours, and none is ever invented."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple
from unicodedata import normalize

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.numbers import is_missing
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.table import words
from genetempo.core.journal import note

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_SPELLINGS = {
    "s": "seconds?|secs?|s",
    "min": "minutes?|mins?|mpi|(?-i:m)",  # a capital M is molar
    "h": "hours?|hrs?|hp[a-z]|h|zt|ct",
    "d": "days?|dp[a-z]|d",
    "w": "weeks?|wks?|wpi|w",
}
UNIT = "|".join(_SPELLINGS.values())
NUMBER = r"\d+(?:[.,p]\d+)?"
COUNTER = "time ?point|time|tp|t"
_AMOUNT = rf"(?:{NUMBER}|\.\d+)(?:e-\d{{1,3}}|e\+?\d\d?)?"
_LABEL = re.compile(
    rf"(?:(?:{COUNTER})[ _=:]*)?(?:(?P<before>{UNIT})[ _.]*)?(?P<number>[-+]?{_AMOUNT})"
    rf"(?:[ _-]*(?P<unit>{UNIT})(?: ?(?P<minutes>\d\d?) ?(?:min|m)?)?)?\.?(?:[ _](?:post|after|p\.?i\b|of\b).*)?",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"(-?)(\d{1,4}):([0-5]\d)(?::([0-5]\d))?(?: ?h(?:rs?)?)?")


class Time(NamedTuple):
    amount: float
    unit: str | None


def unit_called(word: str) -> str | None:
    return next((unit for unit, spelt in _SPELLINGS.items() if re.fullmatch(spelt, word, re.IGNORECASE)), None)


def unit_of_column(name: str) -> str | None:
    """The unit in `time_h`, `Time (min)` or `days`."""
    return next(filter(None, map(unit_called, words(name).removeprefix("time").split())), None)


def parse_time(label: str) -> Time | None:
    """`90 min`, `Day 3`, `12 hpi`, `1h30`, `T10` or `0,5`."""
    if len(label) > 80 or not (found := _LABEL.fullmatch(normalize("NFKC", label).replace("−", "-").strip())):
        return None
    amount = float(re.sub("[,pP]", ".", found["number"]))
    unit = unit_called(found["unit"] or found["before"] or "")
    if found["minutes"]:
        return Time(amount * 60 + int(found["minutes"]), "min") if unit == "h" and amount >= 0 else None
    return Time(amount, unit)


def _elapsed(labels: Sequence[str], unit: str | None) -> dict[str, Time]:
    """The labels that are `h:mm` or `h:mm:ss`. Times of day are refused, since they start again at midnight."""
    seconds = {
        label: int(f"{found[1]}1") * (3600 * int(found[2]) + 60 * int(found[3]) + int(found[4] or 0))
        for label in labels
        if (found := _CLOCK.fullmatch(label))
    }
    amounts = list(seconds.values())
    if amounts and unit != "h" and (unit or not (amounts[0] < SECONDS["h"] or max(amounts) >= SECONDS["d"])):
        raise InputError(
            "ambiguous_time",
            f"{examples(list(seconds), 3)} may be {'minutes and seconds' if unit else 'times of day'}. Write times "
            "such as 90 min" + ("." if unit else ", or give the option time_unit=h if they are hours since the start."),
        )
    return {label: Time(amount, "s") for label, amount in seconds.items()}


def read_times(
    labels: Sequence[str | None], options: ReadOptions, *, unit: str | None = None, lines: Sequence[int] = ()
) -> tuple[list[float | None], str | None]:
    """The time of each label, null for a blank, and their unit: `h`, or None if they are as written.

    `unit` is that of their column.
    """
    unit = unit or options.time_unit
    stated = {label.casefold(): value for label, value in options.time_map.items()}
    times: dict[str, Time | None] = {}
    mapped = set()
    for label in dict.fromkeys(filter(None, labels)):
        if label.casefold() in stated:
            mapped.add(label)
            if (value := stated[label.casefold()]) is not None:
                times[label] = parse_time(value) if isinstance(value, str) else Time(value, None)
        elif not is_missing(label):
            times[label] = parse_time(label)
    times |= _elapsed([label for label, time in times.items() if time is None], unit)
    has_unit = bool(unit) or any(time and time.unit for time in times.values())
    unreadable = [
        label
        for label, time in times.items()
        # Zero is zero in any unit.
        if time is None or (has_unit and not (unit or time.unit or label in mapped) and time.amount != 0)
    ]
    if unreadable:
        raise InputError(
            "time_unreadable",
            f"No time, or no unit, can be read from {examples(unreadable, 10)}. Write times such as 2h or 30 min, or "
            f'give the option time_map, as in {{"{unreadable[0][:40]}": 0}}, with the right time for each.',
            lines=[line for line, label in zip(lines, labels, strict=False) if label in unreadable],
        )
    if times and not has_unit:
        note("time_unit_unknown", "The times have no unit, and are used as written. The option time_unit gives one.")
    units = {label: time.unit or unit or "h" for label, time in times.items() if time}
    if set(units.values()) - {"h"}:
        note("times_converted", "Times were converted to hours.")
    # Exact fractions make 0.1 d and 144 min one time.
    hours = {
        label: float(Fraction(str(time.amount)) * SECONDS[units[label]] / 3600) for label, time in times.items() if time
    }
    return [hours.get(label or "") for label in labels], "h" if has_unit and times else None
