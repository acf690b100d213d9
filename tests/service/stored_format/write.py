"""Write this release's fixture: `python -m tests.service.stored_format.write`. Never rewrite a released one.

It holds an embedded data folder, a backup of it, and what the service answered. Two of its jobs are unfinished.
"""

import json
import threading
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select, update

import genetempo
from genetempo.core.kinds import KINDS
from genetempo.services import backups, projects
from genetempo.services.models import Base, Delivery, IdempotencyKey
from tests.service.servers import Stack, until
from tests.service.test_webhooks import Receiver

FILES = {
    "expression": ("course.tsv", "gene\t0h\t2h\t6h\nCLN2\t1.5\tNA\t-3\nβ-act\t0.25\t2\t1e-7\n"),
    "gene_sets": ("sets.gmt", "cycle\tThe cell cycle\tCLN2\tCLB2\nother\t\tβ-act\n"),
    "modules": ("modules.tsv", "module\tgene\tscore\nM1\tCLN2\t0.5\nM1\tCLB2\t1\n"),
    "network": ("edges.tsv", "source\ttarget\tweight\nSWI4\tCLN2\t0.75\n"),
    "ontology": (
        "go.obo",
        "format-version: 1.2\n\n[Term]\nid: GO:1\nname: top\n\n[Term]\nid: GO:2\nname: low\nis_a: GO:1\n",
    ),
    "sample_sheet": ("sheet.csv", "sample,time,condition\na,0,wild\nb,2,mutant\n"),
    "table": ("table.tsv", "name\tcount\tshare\nfirst\t1\t0.5\nsecond\t\t2.5\n"),
}
YEAR_2200 = 7_258_118_400


def fill(lab, receiver):
    """Returns the ids of the unfinished jobs."""
    receiver.subscribe()
    assert FILES.keys() == KINDS.keys()
    uploads = {kind: lab.upload(kind, (name, text.encode()))["id"] for kind, (name, text) in FILES.items()}
    (lab.folder / "sets.gmt").write_text(FILES["gene_sets"][1])
    lab.command("references", "publish", "sets@1", "--kind", "gene_sets", lab.folder / "sets.gmt").check_returncode()
    projects.set_limits(lab.service, "lab", max_storage_bytes=10**10)
    steps = {
        "data": {"algorithm": "simulate_modules", "params": {"n_genes": 200, "n_modules": 2, "n_times": 10}},
        "found": {"algorithm": "tdisa", "inputs": {"expression": "data.expression", "gene_sets": "data.gene_sets"}},
    }
    body = {"steps": steps, "title": "A study", "external_id": "LIMS-1", "metadata": {"plate": 7}}
    study = lab.http.post("/v1/pipelines", json=body, headers={"idempotency-key": "once"}).raise_for_status()
    assert lab.http.get(study.headers["location"], params={"wait": 120}).json()["state"] == "succeeded"
    lab.result(lab.http.post("/v1/jobs", json=steps["data"]).json()["id"])  # is reused

    (signals := lab.folder / "signals").mkdir()
    lab.job(lab.submit("misbehave", how="refuse", folder="signals"), wait=120)
    unfinished = [
        lab.submit("squares", parts=3, folder="signals"),
        lab.submit("misbehave", {"expression": uploads["expression"]}, how="wait", folder="signals"),
    ]
    until(lambda: len(list(signals.iterdir())) == 3)
    lab.http.post(f"/v1/jobs/{lab.submit('squares', parts=1)}/cancel").raise_for_status()
    until(lambda: [delivery["state"] for delivery in receiver.log()] == ["delivered"] * 4)
    with lab.service.database.write() as session:  # or the service that opens this would clear them away as old
        for model in (Delivery, IdempotencyKey):
            session.execute(update(model).values(created_at=YEAR_2200))
    return unfinished


def answers(lab, receiver, unfinished):
    def listed(path):
        return [item["id"] for item in lab.http.get(path).json()["items"] if item["id"] not in unfinished]

    paths = ["/v1/references", "/v1/webhooks", "/v1/pipelines?metadata=plate=7", "/v1/search?gene=cln2"]
    paths += ["/v1/search?term=planted", "/v1/datasets/sets@1/rows"]
    paths += [f"/v1/datasets/{id_}{view}" for id_ in listed("/v1/datasets") for view in ("", "/rows?limit=50")]
    paths += [f"/v1/jobs/{id_}" for id_ in listed("/v1/jobs")]
    paths += [f"/v1/jobs/{id_}/provenance" for id_ in listed("/v1/jobs?state=succeeded")]
    paths += [f"{receiver.path}/deliveries?cursor={receiver.log()[0]['id']}"]  # past those that are still to come
    return {path: lab.http.get(path).raise_for_status().json() for path in paths}


def main(folder):
    with Stack(folder, webhook_hosts="127.0.0.1") as stack:
        lab = stack.as_project("lab", label="the LIMS")
        with Receiver(lab) as receiver:
            threading.Thread(target=receiver.serve_forever, daemon=True).start()
            unfinished = fill(lab, receiver)
            expected = {"key": lab.key, "unfinished": unfinished, "answers": answers(lab, receiver, unfinished)}
        backups.back_up(lab.service, folder / "backup.zip")
        assert stack.api.terminate() == 0
        with lab.service.database.read() as session:
            for name, table in Base.metadata.tables.items():
                assert session.scalar(select(func.count()).select_from(table)), f"Give the table {name} a row."
    with zipfile.ZipFile(
        Path(__file__).with_name(f"{genetempo.__version__}.zip"), "w", zipfile.ZIP_DEFLATED
    ) as fixture:
        fixture.writestr("expected.json", json.dumps(expected, indent=1))
        for path in [folder / "backup.zip", folder / "data/genetempo.db", *sorted(folder.glob("data/blobs/**/*"))]:
            fixture.write(path, path.relative_to(folder))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
