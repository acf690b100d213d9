"""Disks that are really full: a small tmpfs each for the blob store, the database and the temporary folder."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.needs import lacking
from tests.service.servers import Stack, until
from tests.service.test_jobs import TINY, refusal

MANY = ("many.tsv", b"module\tgene\n" + b"".join(b"m%d\tg%d\n" % (n % 50, n) for n in range(5000)))
LARGE = ("large.tsv", b"gene\t0\t1\n" + b"".join(b"g%d\t1.5\t2.5\n" % n for n in range(100_000)))  # is spooled to disk


class Disk(ExitStack):
    def __init__(self):
        super().__init__()
        self.path = Path(self.enter_context(TemporaryDirectory()))
        if subprocess.run(f"mount -t tmpfs -o size=128m,mode=777 small {self.path}", shell=True).returncode:
            self.close()
            lacking("needs the right to mount a tmpfs")
        self.callback(subprocess.run, ["umount", "--lazy", self.path], check=True)

    def fill(self):
        with (self.path / "filler").open("ab", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(1 << 20))
        assert shutil.disk_usage(self.path).free == 0

    @contextmanager
    def full(self):
        self.fill()
        try:
            yield
        finally:
            (self.path / "filler").unlink()


@pytest.fixture(scope="module")
def cramped(database, tmp_path_factory):
    with Disk() as store, Disk() as rows, Disk() as temporary, ExitStack() as undo:
        settings = {"data_dir": rows.path, "store_url": store.path.as_uri(), "threads": 1}
        if database:
            (space := rows.path / "space").mkdir()
            shutil.chown(space, database.family()[0].username())
            database.execute(f"CREATE TABLESPACE small LOCATION '{space}'")
            settings["database_url"] = database.new_database("cramped", "TABLESPACE small")
            undo.callback(database.execute, "DROP TABLESPACE small")
            undo.callback(database.execute, "DROP DATABASE cramped WITH (FORCE)")
        environment = {"TMPDIR": os.fspath(temporary.path)}
        with Stack(tmp_path_factory.mktemp("cramped"), database, environment=environment, **settings) as stack:
            stack.store, stack.database, stack.temporary = store, rows, temporary
            yield stack


def test_a_full_store_refuses_uploads_and_shards_and_frees_what_is_deleted(cramped, signals):
    kept, doomed = cramped.upload("expression", TINY)["id"], cramped.upload("expression", LARGE)["id"]
    content = cramped.content(kept)
    job_id = cramped.submit("squares", parts=2, folder=signals.folder)
    signals.started()
    with cramped.store.full():
        refusal(cramped.post_files("modules", MANY), 507, "disk_full")
        signals.go()
        assert cramped.job(job_id, wait=60)["error"]["code"] == "disk_full"
        assert cramped.content(kept) == content
        assert cramped.http.delete(f"/v1/datasets/{doomed}").status_code == 204
        until(lambda: shutil.disk_usage(cramped.store.path).free > len(LARGE[1]))
    assert cramped.run("squares", parts=2)["error"] is None
    assert not list(cramped.store.path.rglob("*#*"))


def test_a_full_database_refuses_uploads_and_commits_and_still_deletes(cramped, signals):
    kept, doomed = cramped.upload("expression", TINY)["id"], cramped.run("simulate_modules")["id"]
    ahead = cramped.submit("misbehave", how="wait", folder=signals.folder)
    job_id = cramped.submit("many_members", count=400_000 if cramped.postgres is None else 5000)
    signals.started()
    content = cramped.content(kept)
    with cramped.database.full():
        refusal(cramped.post_files("modules", MANY), 507, "disk_full")
        signals.go()
        assert cramped.job(job_id, wait=60)["error"]["code"] == "disk_full"
        small = cramped.job(ahead, wait=60)  # Postgres fits it only if its pages have room
        assert small["state"] == "succeeded" or (cramped.postgres and small["error"]["code"] == "disk_full")
        assert small["attempts"] == 1
        assert cramped.http.delete(f"/v1/jobs/{doomed}").status_code == 204
        assert cramped.content(kept) == content
    assert cramped.http.get("/v1/datasets", params={"job_id": job_id}).json()["items"] == []
    assert cramped.upload("modules", MANY)["shape"] == [50, 5000]
    assert cramped.run("many_members", count=5000)["error"] is None


def test_a_full_temporary_folder_refuses_uploads_and_downloads(cramped):
    job = cramped.run("simulate_modules")
    path = f"/v1/datasets/{job['outputs']['expression']}/content"
    with cramped.temporary.full():
        for file in (TINY, LARGE):
            refusal(cramped.post_files("expression", file), 507, "disk_full")
        for form in ("gt", "tsv", "parquet", "xlsx", "json"):
            refusal(cramped.http.get(path, params={"format": form}), 507, "disk_full")
        refusal(cramped.http.get(f"/v1/jobs/{job['id']}/crate"), 507, "disk_full")
    assert len(cramped.http.get(path).text.splitlines()) == 1001
    assert cramped.upload("expression", TINY)["shape"] == [2, 2]
