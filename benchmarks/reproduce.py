"""The four papers' checkable results beside ours."""

import pkgutil
import sys
from importlib import import_module
from numbers import Real

from benchmarks import papers
from benchmarks.meter import heading, row


def shown(value):
    return f"{value:.4g}" if isinstance(value, Real) else str(value)


if __name__ == "__main__":
    for subject in sys.argv[1:] or [file.name for file in pkgutil.iter_modules(papers.__path__)]:
        paper = import_module(f"{papers.__name__}.{subject}")
        print(f"\n{paper.__doc__}")
        heading("Result", "Paper", "Ours", "Difference")
        for result, theirs, ours in paper.rows():
            comparable = isinstance(theirs, Real) and isinstance(ours, Real)
            row(result, shown(theirs), shown(ours), f"{ours - theirs:+.2g}" if comparable else "")
