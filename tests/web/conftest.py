import pytest

from tests.browser import launch, watched_page
from tests.service.servers import Stack

browser = pytest.fixture(launch, scope="module", name="browser")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack")) as running:
        yield running


@pytest.fixture
def visit(browser, stack):
    """A page at the service's address, and its faults. A test must clear those that it means to cause."""
    with watched_page(browser, f"{stack.url}/") as (page, faults):
        page.goto(stack.url)
        yield page, faults
        assert not faults
