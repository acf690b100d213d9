"""What sample names such as `wt_0h_r1` say: time, condition, replicate and subject."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.times import COUNTER, NUMBER, UNIT, parse_time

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
_SPLIT_DECIMAL = re.compile(rf"(^|[._ -])(\d+)([._])(?=\d+ ?(?:{UNIT}){_END})", re.IGNORECASE)
_REPLICATE = re.compile(rf"{_START}(?:(?:bio)?rep(?:licate)?[ _.-]?|b?r)(\d+){_END}", re.IGNORECASE)
_SUBJECT = re.compile(
    rf"{_START}(?:subject|subj|donor|patient|mouse|animal|individual)[ _.-]?(?:\d+|[a-z]){_END}", re.IGNORECASE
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
    mapped = [_mapped(name, options) for name in names]
    for style, pattern in enumerate(_TIME_PATTERNS):
        found = _varying(pattern, plain)
        hits = sum(bool(match or stated) for match, stated in zip(found, mapped, strict=True))
        # A unit is strong evidence; T1, D1 and 1 are times only if hardly a name differs.
        if not any(found) or (2 * hits <= len(names) if style < 2 else hits < max(2, 0.75 * len(names))):
            continue
        amounts = sorted({time.amount for match in found if match and (time := parse_time(match[0]))})
        numbered = amounts == list(range(1, len(amounts) + 1))
        if style >= 3 and numbered and not options.time_unit and not all(map(str.isdecimal, names)):
            continue  # D1, D2, D3 are donors as often as days, and X1, X2, X3 are R's names for nothing
        if style == 4 and (len(amounts) == 1 or (amounts[0] > 1000 and not options.time_unit)):
            continue  # barcodes or dates
        zeros = [re.search(rf"{_START}t?0{_END}", name, re.IGNORECASE) for name in plain]
        return _labels(plain, [a or b or c for a, b, c in zip(mapped, found, zeros, strict=True)])
    return _labels(names, mapped) if any(mapped) else None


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
    # If every name has a number before its time, as in `wt_1_5h`, that is a replicate.
    apart = all(match and (match[3] == "_" or match[1] == ".") for match in found)
    return [_SPLIT_DECIMAL.sub(r"\1\2_" if apart else r"\1\2.", name) for name in names]


def design(rests: Sequence[str]) -> dict[str, list[str | None]]:
    """The `condition`, `replicate` and `subject` in what is left of the names; only those that differ."""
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
            elif not any(replicates) and _all_match(column, r"\d+") and _counts_up(column):
                replicates = list(column)
            elif not any(replicates) and pairs:
                kept.append(tuple(stem for stem, _ in pairs))
                replicates = [number for _, number in pairs]
            else:
                kept.append(column)
        if kept and not any(replicates) and _all_match(kept[-1], "[A-Za-z]") and _are_replicate_letters(kept, rests):
            replicates = list(kept.pop())
        parts = [[column[at] for column in kept] for at in range(len(rests))]
    elif not any(replicates) and _counts_up([tokens[-1] for tokens in parts if tokens and tokens[-1].isdecimal()]):
        replicates = [tokens.pop() if tokens and tokens[-1].isdecimal() else None for tokens in parts]
    conditions = ["_".join(tokens) or None for tokens in parts]
    found = {"condition": conditions, "replicate": replicates, "subject": subjects}
    return {name: values for name, values in found.items() if len(set(values)) > 1}


def _all_match(tokens: Sequence[str], pattern: str) -> bool:
    return all(re.fullmatch(pattern, token) for token in tokens)


def _counts_up(tokens: Sequence[str]) -> bool:
    """1, 2, 3 count replicates, whereas 0, 10, 100 are doses."""
    numbers = {int(re.sub(r"\D", "", token)[:9]) for token in tokens}
    return bool(numbers) and min(numbers) >= 1 and max(numbers) <= 2 * len(numbers)


def _numbered_alike(tokens: Sequence[str]) -> list[tuple[str, str]]:
    """WT1, WT2, KO1, KO2 as conditions and replicates; nothing for IL1, IL2 or for sh1, sh2, ctrl."""
    pairs = [(match[1], match[2]) for token in tokens if (match := re.fullmatch(r"([A-Za-z]+)(\d)", token))]
    stems, numbers = {stem for stem, _ in pairs}, {number for _, number in pairs}
    is_full = len(pairs) == len(tokens) and len(set(pairs)) == len(stems) * len(numbers)
    return pairs if is_full and len(stems) > 1 and {"1", "2"} <= numbers else []


def _are_replicate_letters(columns: Sequence[Sequence[str]], rests: Sequence[str]) -> bool:
    """A, B, C at the end of a name. At its start they are as likely to be conditions."""
    letters = "".join(sorted({letter.upper() for letter in columns[-1]}))
    return "ABCDEFGH".startswith(letters) and all(
        rest[-1] == last for rest, last in zip(rests, columns[-1], strict=True)
    )
