import pytest

import genetempo
from tests.core.regulation import authors


@pytest.mark.parametrize("case", authors.CASES)
def test_one_run_gives_the_authors_edges_and_modules(case):
    edges, modules, gap = authors.agreement(case, genetempo.merlin(**authors.request(case)))
    assert (edges, modules) == (1, 1)
    assert gap < 1e-4
