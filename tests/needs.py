"""What some tests need from outside the repository. Its absence is a skip with a reason, and in CI a failure."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


def lacking(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def shared(relative):
    """A file of the reference data that may not be redistributed."""
    path = SHARED / relative
    if not path.exists():
        lacking(f"needs the reference data {path}")
    return path
