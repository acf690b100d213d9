"""The four papers' checkable results beside ours."""

import pkgutil
import re
import sys
from importlib import import_module
from numbers import Real

from benchmarks import papers
from benchmarks.meter import heading, row


def shown(value):
    return f"{value:.4g}" if isinstance(value, Real) else str(value)


def numbers(value):
    """Of a number, a list such as `48, 0.637`, or a range such as `0.70 to 0.72`. Of words, none."""
    parts = re.split(r", | to ", str(value))
    return [float(part) for part in parts] if all(re.fullmatch(r"-?\d[\d.e+-]*", part) for part in parts) else []


def difference(theirs, ours):
    theirs, ours = numbers(theirs), numbers(ours)
    return ", ".join(f"{b - a:+.2g}" for a, b in zip(theirs, ours, strict=True)) if len(theirs) == len(ours) else ""


if __name__ == "__main__":
    for subject in sys.argv[1:] or [file.name for file in pkgutil.iter_modules(papers.__path__)]:
        paper = import_module(f"{papers.__name__}.{subject}")
        print(f"\n{paper.__doc__}")
        heading("Result", "Paper", "Ours", "Difference")
        for result, theirs, ours in paper.rows():
            row(result, shown(theirs), shown(ours), difference(theirs, ours))
