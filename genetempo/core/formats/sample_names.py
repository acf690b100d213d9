"""What sample names such as `wt_0h_r1` say: time, condition, replicate and subject."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.times import COUNTER, NUMBER, UNIT, parse_time
from genetempo.core.journal import note

_START, _END = r"(?<![^\W_])", r"(?![^\W_])"
_SIGN = r"(?:(?<![^ _(])-)?"  # in `IAV-24h` the dash only joins
_REPLICATE_NEXT = r"(?=(?:r|rep)\d)"
_TIME_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_START}(?:hour|hr|day|week|wk|min)[ _.]?{_SIGN}{NUMBER}{_END}(?![ _](?:{UNIT}){_END})"
        rf"|{_SIGN}{_START}t?{NUMBER}"
        rf"(?:h\d\d(?:min|m)?|(?!_[mdw]{_END})[ _]?(?!(?:zt|ct|s|(?-i:[DW])){_END})(?:{UNIT})|(?-i:s))"
        rf"(?:{_END}|{_REPLICATE_NEXT})",
        rf"(?<![\d.]){NUMBER}(?:hours?|hrs?|hpi|dpi|min|days?|(?-i:h))(?:{_END}|{_REPLICATE_NEXT})",
        rf"{_START}(?:{COUNTER})[ _]?-?{NUMBER}(?:{_END}|{_REPLICATE_NEXT})",
        rf"{_START}(?:d-?|[zc]t[ _]?){NUMBER}{_END}",
        rf"^-?{NUMBER}(?:e[-+]\d\d?)?(?=$|_\w+$)",
    )
]
_ZERO = re.compile(rf"{_START}t?0{_END}", re.IGNORECASE)
_DAY = re.compile(rf"{_START}(?:(?:(?i:day)[ _.]?|d)(\d{{1,4}}){_END}|(\d{{1,4}}) ?(?:(?i:days?|dpi)|d)(?![A-Za-z]))")
_HOUR = re.compile(rf"{_START}(?:({NUMBER}) ?(?:hours?|hrs?|hpi|h)|(?:[zc]t|hour)[ _]?({NUMBER})){_END}", re.IGNORECASE)
_SPLIT_DECIMAL = re.compile(rf"(^|[._ -])(\d+)([._])(?=(\d+) ?(?:{UNIT}){_END})", re.IGNORECASE)
_USUAL_FRACTION = re.compile(r"0\d+|50?|[27]5|125|167?|17|33+|6+[67]")
_REPLICATE = re.compile(
    rf"{_START}(?:(?:bio)?rep(?:licate)?[ _.-]?|b?r(?=\d))(\d+|(?-i:[A-H])){_END}",
    re.IGNORECASE,
)
# Capitals are left out where they name something: M1 macrophages, N2 worms.
_COUNTED = r"(?:[#nm]?|(?i:exp|expt|experiment|batch|set|run|sample|wt|ko|ctrl|control|mock))\d+"
_SEQUENCING = re.compile(
    rf"_S\d+(?:_L\d{{3}})?_R[12]_001|{_START}(?:L00\d|lane\d|tech(?:rep)?\d){_END}",
    re.IGNORECASE,
)
_SUBJECT = re.compile(
    rf"{_START}(?:subject|subj|donor|patient|pt(?=\d)|mouse|animal|individual)[ _.-]?(?:\d+|[a-z]){_END}", re.IGNORECASE
)
_FILE_ENDINGS = re.compile(
    r"([._-]?(Aligned|sortedByCoord|ReadsPerGene)|[._](sorted|dedup|markdup|htseq|counts?|quant|genes|abundance)"
    r"|\.(out|bam|sam|cram|tab|txt|tsv|csv|sf|results|cel|gz))+$",
    re.IGNORECASE,
)


class Labels(NamedTuple):
    """Each name split into its time label and the rest."""

    times: list[str]
    rests: list[str]


def file_stem(path: str) -> str:
    """The sample that a file is named for. Salmon names the folder instead: `wt_0h/quant.sf`."""
    for part in reversed(re.split(r"[/\\]", path)):
        if stem := _FILE_ENDINGS.sub("", "." + part)[1:].rstrip("._-"):
            return stem
    return path


def is_timed(name: str) -> bool:
    """Whether a name plainly holds a time."""
    return _TIME_PATTERNS[0].search(name) is not None


def split_times(names: Sequence[str], options: ReadOptions) -> Labels | None:
    """None unless most names hold a time in one style. A name that holds none is its own, unreadable, label."""
    plain = _restore(names)
    mapped = [_mapped(name, options) if options.time_map else None for name in names]
    for style, pattern in enumerate(_TIME_PATTERNS):
        found = _varying(pattern, plain)
        hits = sum(bool(match or stated) for match, stated in zip(found, mapped, strict=True))
        # A unit is strong evidence; T1, D1 and 1 are times only if hardly a name differs.
        if not any(found) or (2 * hits <= len(names) if style < 2 else hits < max(2, 0.75 * len(names))):
            continue
        labels = {match[0] for match in found if match}
        amounts = sorted({time.amount for time in map(parse_time, labels) if time})
        numbered = amounts == list(range(1, len(amounts) + 1))
        if style >= 3 and numbered and not options.time_unit and not all(map(str.isdecimal, names)):
            continue  # D1, D2, D3 are donors as often as days, and X1, X2, X3 are R's names for nothing
        if style == 4 and (len(amounts) == 1 or (amounts[0] > 1000 and not options.time_unit)):
            continue  # barcodes or dates
        return _labels(plain, [a or b or _ZERO.search(name) for a, b, name in zip(mapped, found, plain, strict=True)])
    return _labels(names, mapped) if any(mapped) else None


def days_and_hours(names: Sequence[str]) -> Labels | None:
    """`day1_6h` is 30 h. None unless the names differ in both."""
    days = [match for name in names if (match := _DAY.search(name))]
    numbers = [int(match[1] or match[2]) for match in days]
    if len(days) < len(names) or len(set(numbers)) < 2:
        return None
    rests = _restore([_DAY.sub("_", name, count=1) for name in names])
    clocks = [_HOUR.search(rest) for rest in rests]
    hours = [float(re.sub("[,pP]", ".", match[1] or match[2])) if match else 0 for match in clocks]
    if len(set(hours)) < 2:
        return None
    if max(hours) >= 24 or len(set(numbers)) <= max(numbers) - min(numbers):
        raise InputError(
            "ambiguous_time",
            f"Names such as {examples(names[-1:])} hold days and hours, and the days may be part of the time or a "
            "condition, such as age. Give a sample sheet with the columns sample, time and condition.",
        )
    note("days_and_hours_added", f"Days and hours were added: {names[-1]!r} is {24 * numbers[-1] + hours[-1]:g} h.")
    times = [f"{24 * day + hour}h" for day, hour in zip(numbers, hours, strict=True)]
    return Labels(times, [_HOUR.sub("_", rest, count=1) for rest in rests])


def _varying(pattern: re.Pattern[str], names: Sequence[str]) -> list[re.Match[str] | None]:
    """One match in each name. Of two, as in `3d_old_2h`, the one that differs most among the samples."""
    matches = [list(pattern.finditer(name)) for name in names]
    end = max((-1, 0), key=lambda at: len({found[at][0] for found in matches if found}))
    return [found[end] if found else None for found in matches]


def _labels(names: Sequence[str], matches: Sequence[re.Match[str] | None]) -> Labels:
    return Labels(
        [match[0] if match else name for name, match in zip(names, matches, strict=True)],
        [f"{match.string[: match.start()]}_{match.string[match.end() :]}" if match else "" for match in matches],
    )


def _mapped(name: str, options: ReadOptions) -> re.Match[str] | None:
    labels = sorted(options.time_map, key=len, reverse=True)
    found = (re.search(f"{_START}{re.escape(label)}{_END}", name, re.IGNORECASE) for label in labels)
    return next(filter(None, found), None)


def _restore(names: Sequence[str]) -> list[str]:
    """Undo what R does to `-24h` and `0h`, and file systems to `0.5h`."""
    names = [re.sub(r"^X(?=\d)", "", re.sub(r"^X\.(?=\d)", "-", normalize("NFKC", name))) for name in names]
    found = [_SPLIT_DECIMAL.search(name) for name in names]
    doubtful = {at: match for at, match in enumerate(found) if match and (match[3] == "_" or match[1] == ".")}
    # The number before the time is a word of its own if every name has one (`wt_1_5h`) or it is odd (`Col-0_2h`).
    apart = len(doubtful) == len(names) or not all(_USUAL_FRACTION.fullmatch(match[4]) for match in doubtful.values())
    for at in doubtful:
        names[at] = _SPLIT_DECIMAL.sub(r"\1\2_" if apart else r"\1\2.", names[at])
    return _dotted_replicates(_half_hours(names))


def _half_hours(names: list[str]) -> list[str]:
    """`05h` is half an hour if the other hours have no leading zero."""
    half = re.compile(r"(?<![\d.,])05(?= ?h)")
    if not any(map(half.search, names)) or not any(re.search(r"(?<![\d.,])[1-9] ?h", name) for name in names):
        return names
    note("half_hours_assumed", "05h was read as 0.5 h, since other hours have no leading zero. See time_map.")
    return [half.sub("0.5", name) for name in names]


def _dotted_replicates(names: list[str]) -> list[str]:
    """`Day3.1, Day3.2` are replicates, as are `3, 3.1`, which R and pandas make of a name that repeats."""
    if not any("." in name for name in names):
        return names
    split = [re.split(r"\.(?=[1-8]$)", name) for name in names]
    numbers = defaultdict(list)
    for stem, *number in split:
        numbers[stem].append(int(number[0]) if number else 0)
    first = min(map(min, numbers.values()), default=0)
    count_up = first < 2 and all(sorted(own) == list(range(first, first + len(own))) for own in numbers.values())
    if not count_up or sum(len(own) > 1 for own in numbers.values()) < max(2, len(numbers) / 2):
        return names
    for stem in numbers:
        if not any(match.end() == len(stem) for pattern in _TIME_PATTERNS for match in pattern.finditer(stem)):
            return names
    return [f"{stem}_r{(int(number[0]) if number else 0) + 1 - first}" for stem, *number in split]


def design(rests: Sequence[str]) -> dict[str, list[str | None]]:
    """The `condition`, `replicate` and `subject` in what is left of the names; only those that differ."""
    rests = [_SEQUENCING.sub("", rest) for rest in rests]
    replicates = [match[1] if (match := _REPLICATE.search(rest)) else None for rest in rests]
    subjects = [match[0] if (match := _SUBJECT.search(rest)) else None for rest in rests]
    parts = [re.findall(r"[^\s_.,;:()/-]+", _SUBJECT.sub("", _REPLICATE.sub("", rest))) for rest in rests]
    if len({len(tokens) for tokens in parts}) == 1:
        kept = []
        for column in zip(*parts, strict=True):
            pairs = _numbered_alike(column)
            if len(set(column)) == len(rests) and _all_match(column, r"\D*\d+") and not pairs:
                continue  # an accession or a library number
            if not any(subjects) and _all_match(column, r"[SsPpDd]\d+") and _counts_up(column):
                subjects = list(column)
            elif not any(replicates) and pairs:
                kept.append(tuple(stem for stem, _ in pairs))
                replicates = [number for _, number in pairs]
            elif not any(replicates) and _are_counted(column):
                replicates = [re.sub(r"\D", "", token) for token in column]
            else:
                kept.append(column)
        parts = [[column[at] for column in kept] for at in range(len(rests))]
    elif not any(replicates) and _counts_up([tokens[-1] for tokens in parts if tokens and tokens[-1].isdecimal()]):
        replicates = [tokens.pop() if tokens and tokens[-1].isdecimal() else None for tokens in parts]
    if not any(replicates) and all(parts) and _are_replicate_letters([tokens[-1] for tokens in parts], rests):
        replicates = [tokens.pop() for tokens in parts]
    conditions = ["_".join(tokens) or None for tokens in parts]
    found = {"condition": conditions, "replicate": replicates, "subject": subjects}
    return {name: values for name, values in found.items() if len(set(values)) > 1}


def _all_match(tokens: Sequence[str], pattern: str) -> bool:
    return all(re.fullmatch(pattern, token) for token in set(tokens))


def _counts_up(tokens: Sequence[str]) -> bool:
    """1, 2, 3 count replicates, whereas 0, 10, 100 are doses."""
    numbers = {int(re.sub(r"\D", "", token)[:9]) for token in set(tokens)}
    return bool(numbers) and min(numbers) >= 1 and max(numbers) <= 2 * len(numbers)


def _are_counted(tokens: Sequence[str]) -> bool:
    """1, 2, 3, bare or after one word that counts: `n1`, `exp1`, `WT1`."""
    stems = {token.rstrip("0123456789") for token in tokens}
    is_constant = stems != {""} and len(set(tokens)) == 1
    return len(stems) == 1 and not is_constant and _all_match(tokens, _COUNTED) and _counts_up(tokens)


def _numbered_alike(tokens: Sequence[str]) -> list[tuple[str, str]]:
    """WT1, WT2, KO1, KO2 as conditions and replicates; nothing for IL1, IL2 or for sh1, sh2, ctrl."""
    pairs = [(match[1], match[2]) for token in tokens if (match := re.fullmatch(r"([A-Za-z]+)(\d)", token))]
    stems, numbers = {stem for stem, _ in pairs}, {number for _, number in pairs}
    is_full = len(pairs) == len(tokens) and len(set(pairs)) == len(stems) * len(numbers)
    return pairs if is_full and len(stems) > 1 and {"1", "2"} <= numbers else []


def _are_replicate_letters(lasts: Sequence[str], rests: Sequence[str]) -> bool:
    """A, B, C or I, II, III at the end of a name. At its start they are as likely to be conditions."""
    letters = sorted({last.upper() for last in lasts})
    count_up = letters in (list("ABCDEFGH")[: len(letters)], ["I", "II", "III", "IV", "V", "VI"][: len(letters)])
    return count_up and all(rest.endswith(last) for rest, last in zip(rests, lasts, strict=True))
