"""Every algorithm gives the same through the service as in the library, and has a report."""

import io

import pytest

import genetempo
from benchmarks.requests import REQUESTS
from genetempo.core.catalogue import CATALOGUE
from genetempo.core.kinds import each_input
from tests.service.servers import Stack


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("catalogue"), plugins=False) as running:
        yield running


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_service_gives_the_librarys_digests_and_notes(embedded, name):
    def upload(data):
        genetempo.write(data, file := io.BytesIO(), "gt")
        return embedded.upload(data.kind, ("data.gt", file.getvalue()))["id"]

    inputs, params = REQUESTS[name](0.1)
    expected = getattr(genetempo, name)(**inputs, **params).provenance.model_dump(mode="json", exclude={"timings"})
    job = embedded.run(name, each_input(inputs, upload), **params)
    provenance = embedded.http.get(f"/v1/jobs/{job['id']}/provenance").json()
    assert provenance | expected == provenance
    assert name in embedded.http.get(f"/v1/jobs/{job['id']}/report").text
