from pathlib import Path

import pytest

from genetempo import InputError
from genetempo.data import YEAST_COURSE, YEAST_GO
from genetempo.services.service import Service
from genetempo.services.settings import Settings
from tests.service.servers import Postgres, Stack, until


def pytest_collection_modifyitems(items):
    """A test that asks for `cluster` has no embedded form."""
    items[:] = [
        item
        for item in items
        if not {"cluster", "database"} <= set(item.fixturenames) or item.callspec.params["database"] == "cluster"
    ]


@pytest.fixture(scope="package")
def postgres():
    with Postgres(fsync=False) as server:
        yield server


@pytest.fixture(scope="package", params=["embedded", "cluster"])
def database(request):
    """None in embedded mode."""
    return request.getfixturevalue("postgres") if request.param == "cluster" else None


@pytest.fixture(scope="package")
def stack(database, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), database, lease_seconds=3, webhook_hosts="127.0.0.1") as running:
        yield running


@pytest.fixture(scope="package")
def yeast_ids(stack):
    return {
        "expression": stack.upload("expression", YEAST_COURSE)["id"],
        "gene_sets": stack.upload("gene_sets", YEAST_GO)["id"],
    }


class Signals:
    """The folder through which a trial algorithm says who runs it, and is told to go on."""

    def __init__(self, folder: Path):
        self.folder = str(folder)
        self._path = folder

    def pids(self):
        return [int(path.suffix[1:]) for path in sorted(self._path.glob("[0-9]*.*"))]

    def started(self, count=1):
        """The process of the `count`-th start, once there has been one."""
        return until(lambda: self.pids()[count - 1 : count])[0]

    def go(self):
        (self._path / "go").touch()


@pytest.fixture
def signals(tmp_path):
    (folder := tmp_path / "signals").mkdir()
    yield (signals := Signals(folder))
    signals.go()  # so that a failed test leaves no slot taken


@pytest.fixture
def service(database, tmp_path):
    """A migrated database and a blob store, with no process at work on them."""
    service = Service(Settings(data_dir=tmp_path, database_url=database and database.new_database(), broker_url=None))
    with pytest.raises(InputError, match="genetempo migrate"):
        service.database.require_current()
    service.migrate()
    yield service
    service.database.engine.dispose()
