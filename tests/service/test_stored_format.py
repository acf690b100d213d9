"""Every release must open what every earlier one stored. stored_format/write.py wrote the fixtures."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.service.servers import Stack


def as_far_as(found, expected):
    """`found` without the fields that later releases have added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: as_far_as(value, expected[key]) for key, value in found.items() if key in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_far_as, found, expected))
    return found


@pytest.mark.parametrize(
    "fixture", sorted(Path(__file__).parent.glob("stored_format/*.zip")), ids=lambda path: path.stem
)
def test_a_data_folder_opens_and_its_backup_moves_into_a_cluster(fixture, database, tmp_path):
    with zipfile.ZipFile(fixture) as archive:
        expected = json.loads(archive.read("expected.json"))
        archive.extractall(tmp_path, ["backup.zip"] if database else None)
    (tmp_path / "signals").mkdir()
    (tmp_path / "signals/go").touch()
    with Stack(tmp_path, database, backup=database and tmp_path / "backup.zip", threads=1) as stack:
        stack.http.headers["authorization"] = f"Bearer {expected['key']}"
        for path, answer in expected["answers"].items():
            assert as_far_as(stack.http.get(path).json(), answer) == answer, path
        shares, waited = (stack.result(job_id)["outputs"]["table"] for job_id in expected["unfinished"])
        assert [row["share"] for row in stack.rows(shares)["items"]] == [1 / 14, 4 / 14, 9 / 14]
        assert stack.rows(waited)["total"] == 1
        assert stack.command("backup", tmp_path / "again.zip").returncode == 0
