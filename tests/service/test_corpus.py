"""Every form that the library reads is read alike through an upload."""

import io
import json
from dataclasses import replace

import pytest

from genetempo import InputError
from genetempo.core.kinds import Reading
from genetempo.core.kinds.archive import unpack
from tests.core.formats import corpus


@pytest.mark.parametrize("case", corpus.cases())
def test_an_upload_is_read_as_expected(stack, case):
    def load(files, kind, companions, options):
        response = stack.post_files(kind, *files, options=json.dumps(options), **companions)
        body = response.json()
        if response.status_code == 422:
            raise InputError(body["code"], body["detail"], lines=body["lines"])
        data = unpack(io.BytesIO(stack.http.get(f"/v1/datasets/{body['id']}/content?format=gt").content))
        data = replace(data, reading=Reading(format=body["format"], notes=body["notes"]))
        assert body | data.report == body
        return data

    corpus.check(case, load)
