import pytest
from hypothesis import HealthCheck, settings

import genetempo
from genetempo.data import YEAST_COURSE, YEAST_GO

# The first example of a test may compile a kernel, so there is no deadline.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def yeast():
    return genetempo.read(YEAST_COURSE, kind="expression")


@pytest.fixture(scope="session")
def yeast_go():
    return genetempo.read(YEAST_GO, kind="gene_sets")
