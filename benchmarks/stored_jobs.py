"""Fill a service's database with years of work: one real study, copied under new ids and labels."""

import json
import re
from collections import defaultdict

import numpy as np
from sqlalchemy import JSON, select, text

import genetempo
from genetempo.services.database import load_rows
from genetempo.services.models import Dataset, Job, Pipeline, Summary

PROJECTS = "lab", "core", "lab", "clinic"
RESULTS, MEMBERS, HITS, GENES, TERMS = 5000, 300, 30, 20_000, 10_000
"""How many distinct sets of modules there are, the rows of each, and what those are drawn from."""
STEPS = {
    "prepare": {"algorithm": "prepare", "inputs": {"expression": "course"}},
    "quality": {"algorithm": "sample_qc", "inputs": {"expression": "prepare.expression"}},
    "late": {"algorithm": "select_samples", "inputs": {"expression": "course"}, "params": {"where": ["time>=2"]}},
    "modules": {"algorithm": "ectdisa", "inputs": {"expression": "course", "gene_sets": "sets"}},
}
_WORDS = "regulation of", "cell cycle", "response to", "transport", "metabolic process", "membrane", "binding"
_STUDIES_AT_ONCE = 1000


def copied_id(real, number):
    """The id of a row's copy in the study of this number."""
    return re.sub(r"_[0-9a-f]{10}(?=[0-9a-f]{16})", f"_{number:010x}", real)


def fill(lab, jobs):
    """Returns the real study. Every project must exist."""
    study = _run_study(lab)
    found = next(run["outputs"] for run in study["runs"] if run["name"] == "modules")
    with lab.service.database.write() as session:
        outputs = {name: session.get(Dataset, id_) for name, id_ in found.items()}
        digests = {name: output.digest for name, output in outputs.items()}
        _add_findings(session, outputs)
        patterns = {model.__tablename__: _patterns(session, model, digests) for model in (Pipeline, Job, Dataset)}
    studies = range(jobs // len(STEPS))
    for start in studies[::_STUDIES_AT_ONCE]:
        rows = defaultdict(list)
        for number in studies[start : start + _STUDIES_AT_ONCE]:
            _copy_study(patterns, number, rows)
        with lab.service.database.write() as session:
            for table in (*patterns, "labels"):
                load_rows(session, table, rows[table])
    if lab.postgres:  # as autovacuum would have, over the years
        with lab.service.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.connection.driver_connection.limit(0)
            connection.execute(text("VACUUM ANALYZE"))
            connection.invalidate()
    return study


def _run_study(lab):
    data = genetempo.simulate_modules()
    genetempo.write(data.expression, course := lab.folder / "course.tsv")
    genetempo.write(data.gene_sets, sets := lab.folder / "sets.gmt")
    inputs = {"course": lab.upload("expression", course)["id"], "sets": lab.upload("gene_sets", sets)["id"]}
    path = lab.http.post("/v1/pipelines", json={"steps": STEPS, "inputs": inputs}).headers["location"]
    study = lab.http.get(path, params={"wait": 140}).json()
    assert study["state"] == "succeeded", study
    return study


def _patterns(session, model, digests):
    """The real rows with JSON as text, and marks where the copies' ids and digests differ."""

    def marked(column, value):
        value = json.dumps(value) if isinstance(column.type, JSON) and value is not None else value
        if isinstance(value, str):
            value = re.sub(r"(?<=_)[0-9a-f]{10}(?=[0-9a-f]{16})", "<study>", value)
            for digest in digests.values():
                value = value.replace(digest, f"<result>{digest[8:]}")
        return value

    table = model.__table__
    return [
        {column.name: marked(column, value) for column, value in zip(table.columns, row, strict=True)}
        for row in session.execute(select(table))
    ]


def _copy_study(patterns, number, rows):
    study, result = f"{number:010x}", f"{number % RESULTS:08x}"
    metadata = {"study": f"study-{number // 250}", "site": "north", "year": 2020 + number // 5000}
    labels = {"external_id": f"LIMS-{number}", "meta": json.dumps(metadata)}
    for table, originals in patterns.items():
        for original in originals:
            row = {
                name: value.replace("<study>", study).replace("<result>", result) if isinstance(value, str) else value
                for name, value in original.items()
            }
            row["project"] = PROJECTS[number % len(PROJECTS)]
            if row.get("findings_id"):
                row["findings_id"] += 1 + number % RESULTS
            if "state" in row and number % 50 == 2:
                row["state"] = "failed"
            if not row.get("job_id"):  # outputs have no labels
                row |= labels
                rows["labels"] += [(row["id"], key, str(value)) for key, value in metadata.items()]
            rows[table].append(tuple(row.values()))


def _add_findings(session, outputs):
    """A few genes and terms are in most results, and most are in few."""
    chance, rows = np.random.default_rng(0), defaultdict(list)
    names = [f"{_WORDS[term % len(_WORDS)]} kind {term}" for term in range(TERMS)]
    real = select(Summary.module, Summary.row).filter_by(findings_id=outputs["module_summary"].findings_id)
    summaries = session.execute(real).all()
    for result in range(RESULTS):
        own = {name: output.findings_id and output.findings_id + 1 + result for name, output in outputs.items()}
        rows["blobs"] += [(f"{result:08x}{outputs[name].digest[8:]}", 1, id_, None) for name, id_ in own.items()]
        rows["summaries"] += [(own["module_summary"], place, *row) for place, row in enumerate(summaries)]
        for place, gene in enumerate((GENES * chance.random(MEMBERS) ** 2).astype(int)):
            rows["members"].append((own["modules"], place, summaries[0].module, f"G{gene}", f"g{gene}", 0.9))
        for place, term in enumerate((TERMS * chance.random(HITS) ** 2).astype(int)):
            hit = summaries[0].module, f"GO:{term:07}", names[term], 1e-9, 0.005
            rows["hits"].append((own["enrichment"], place, *hit))
    rows["terms"] = [(f"GO:{term:07}", name) for term, name in enumerate(names)]
    for table, loaded in rows.items():
        load_rows(session, table, loaded)
