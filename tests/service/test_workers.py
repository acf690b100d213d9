"""Two Celery workers that share no disk: their blobs are in S3."""

import pytest

from tests.service.servers import S3, Stack, until
from tests.service.test_jobs import TINY, refusal


@pytest.fixture(scope="module")
def cluster(database, tmp_path_factory):
    with S3() as s3:
        settings = {"store_url": s3.url, "environment": s3.environment, "workers": 2, "threads": 1}
        with Stack(tmp_path_factory.mktemp("workers"), database, **settings) as stack:
            stack.s3 = s3
            yield stack
            assert not stack.settings.data_dir.exists()


def test_blobs_and_shards_are_kept_in_s3_and_freed_there(cluster, signals):
    dataset = cluster.upload("expression", TINY)
    job_id = cluster.submit("squares", parts=2, folder=signals.folder)
    signals.started(2)
    assert {key.partition("/")[0] for key in cluster.s3.names()} == {"genetempo", "sha256", "shards"}
    signals.go()
    assert [row["share"] for row in cluster.rows(cluster.result(job_id)["outputs"]["table"])["items"]] == [0.2, 0.8]
    assert cluster.content(dataset["id"], "tsv").startswith(b"gene\t")
    for path in (f"/v1/jobs/{job_id}", f"/v1/datasets/{dataset['id']}"):
        cluster.http.delete(path).raise_for_status()
    until(lambda: cluster.s3.names() == ["genetempo"])


def test_a_job_outlasts_an_outage_of_the_store(cluster, signals):
    job_id = cluster.submit("misbehave", how="wait", folder=signals.folder)
    signals.started()
    with cluster.s3.down():
        signals.go()
        refusal(cluster.post_files("expression", TINY), 503, "store_unavailable")
        signals.started(2)
    assert cluster.result(job_id)["attempts"] > 1


def test_a_sharded_job_gives_the_same_digests_on_two_workers_and_on_one(cluster):
    data = cluster.run("simulate_modules", n_genes=6000)["outputs"]
    inputs = {name: data[name] for name in ("expression", "gene_sets")}
    computing = [process for worker in cluster.workers for process in worker.family() if "jobs" in process.cmdline()]
    before = [process.cpu_times().user for process in computing]
    on_two = cluster.run("ectdisa", inputs, permutations=2999)
    spent = [process.cpu_times().user - earlier for process, earlier in zip(computing, before, strict=True)]
    assert [seconds > 0.1 for seconds in spent] == [True, True]
    assert cluster.workers[1].terminate() == 0
    on_one = cluster.run("ectdisa", inputs, permutations=2999)
    assert cluster.digests(on_one) == cluster.digests(on_two)
