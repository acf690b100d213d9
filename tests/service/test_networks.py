"""Co-expression networks through the service."""

import polars as pl
import pytest

import genetempo
from tests.core.networks.courses import planted_modules
from tests.needs import shared


def test_a_sharded_network_and_its_modules_are_the_librarys(stack, tmp_path):
    genetempo.write(expression := planted_modules(0, genes=560, samples=41)[0], tmp_path / "course.gt")
    job = stack.run(
        "coexpression", {"expression": stack.upload("expression", tmp_path / "course.gt")["id"]}, max_edges=99
    )
    local = genetempo.coexpression(expression, max_edges=99)
    assert stack.http.get(f"/v1/jobs/{job['id']}/provenance").json()["outputs"] == local.provenance.outputs

    network = job["outputs"]["network"]
    for algorithm, ids, given in (
        (genetempo.network_modules, {"network": network}, local.network),
        (genetempo.network_distance, {"networks": [network] * 2}, [local.network] * 2),
    ):  # each stores the weights that it computed again, for a second stage
        record = stack.http.get(f"/v1/jobs/{stack.run(algorithm.name, ids)['id']}/provenance").json()
        assert record["outputs"] == algorithm(given).provenance.outputs

    table = stack.upload(
        "network", ("network.tsv", stack.http.get(f"/v1/datasets/{network}/content?format=tsv").content)
    )
    refusal = stack.post_job("network_distance", {"networks": [network, table["id"]]})
    assert (refusal.status_code, refusal.json()["code"]) == (422, "network_truncated")


def test_the_papers_table_2(stack):
    table_2 = pl.read_csv(shared("reference/networks/tcell_table2.tsv"), separator="\t")
    true = pl.read_csv(shared("data/tcell/proxy_network.tsv"), separator="\t").drop("partial_correlation")
    networks = {"TN": stack.upload("network", ("true.csv", true.write_csv()))["id"]}
    for replicates in (10, 34):
        files = (shared(f"data/tcell/tcell{replicates}_{part}.tsv") for part in ("expression", "samples"))
        inputs = {"expression": stack.upload("expression", next(files), samples=next(files))["id"]}
        for letter, measure in (("P", "pearson"), ("D", "dtw_mic")):
            job = stack.run(
                "coexpression", inputs, measure=measure, standardize=False, power=6, replicate_order="time_major"
            )
            networks[f"{letter}{replicates}"] = job["outputs"]["network"]
    table = stack.run("network_distance", {"networks": list(networks.values())}, names=list(networks))["outputs"][
        "distances"
    ]
    found = pl.read_csv(stack.http.get(f"/v1/datasets/{table}/content?format=csv").content)
    ours = {frozenset(row[:2]): row[2:5] for row in found.rows()}
    for a, b, *values in table_2.rows():
        # nettools scales each density by a rough integral, which takes 1.56e-7 off one IM. That pair's values are
        # from QUADPACK at a tolerance of 1e-13, with the exact scale.
        expected = (values[3], 0.1756311409, 0.1409150650) if (a, b) == ("TN", "D10") else values[3:6]
        assert ours[frozenset((a, b))] == pytest.approx(expected, abs=1e-7)
        assert ours[frozenset((a, b))] == pytest.approx(values[:3], abs=0.003 if a == "TN" else 0.0005)
