"""Which of a project's modules hold a gene, or are enriched for a term."""

import json
import secrets
from itertools import count, repeat
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, delete, func, select, tuple_, update
from sqlalchemy.orm import Session

from genetempo.services.database import load_rows, upsert
from genetempo.services.models import Blob, Dataset, Finding, Hit, Job, Member, Pipeline, Summary, Term
from genetempo.services.records import Paging
from genetempo.services.service import Service
from genetempo.services.stored import Stored

Found = tuple[list[dict[str, Any]], str | None]


def index(session: Session, stored: Stored) -> int | None:
    """Add a blob's findings, unless it has them, and return their id. The caller holds its lock."""
    findings_id = session.scalar(select(Blob.findings_id).filter_by(digest=stored.digest))
    if findings_id is None and stored.findings:
        findings_id = secrets.randbits(63)  # a sequence would have to be set again after a restore
        session.execute(update(Blob).filter_by(digest=stored.digest).values(findings_id=findings_id))
        for table, columns in stored.findings.items():
            load_rows(session, table, list(zip(repeat(findings_id), count(), *columns)))
        if "hits" in stored.findings:
            _add_terms(session, *stored.findings["hits"][1:3])
    return findings_id


def _add_terms(session: Session, terms: list[str], names: list[str | None]) -> None:
    """In one order, so that two transactions do not wait for each other."""
    if distinct := sorted({(term, name or "") for term, name in zip(terms, names, strict=True)}):
        session.execute(upsert(session, Term).on_conflict_do_nothing(), [{"term": t, "name": n} for t, n in distinct])


def forget(session: Session, findings_id: int) -> None:
    for model in Finding.__subclasses__():
        session.execute(delete(model).filter_by(findings_id=findings_id))


class _Search(NamedTuple):
    kind: str
    model: type[Finding]
    columns: list[Any]
    matches: ColumnElement[bool]
    findings_ids: Select[Any]
    """Of the data sets that have a match, in any project. An index alone gives them."""


def by_gene(service: Service, project: str, gene: str, paging: Paging) -> Found:
    matches = Member.lower_gene == gene.lower()
    ids = select(Member.findings_id).where(matches)
    search = _Search("modules", Member, [Member.gene, Member.score], matches, ids)
    return _find(service, project, search, paging)


def by_term(service: Service, project: str, term: str, paging: Paging) -> Found:
    def matches(model: type[Hit | Term]) -> ColumnElement[bool]:
        return model.term.in_({term, term.upper()}) | model.name.icontains(term, autoescape=True)

    ids = select(Hit.findings_id).where(Hit.term.in_(select(Term.term).where(matches(Term))), matches(Hit))
    search = _Search("table", Hit, [Hit.term, Hit.name, Hit.p, Hit.p_adj], matches(Hit), ids)
    return _find(service, project, search, paging)


def _find(service: Service, project: str, search: _Search, paging: Paging) -> Found:
    """The newest data sets first, and within one in the order of its rows."""
    model = search.model
    holders = select(Dataset.id, Dataset.findings_id).filter_by(project=project, kind=search.kind)
    holders = holders.where(Dataset.findings_id.in_(search.findings_ids))
    external_id = func.coalesce(Pipeline.external_id, Job.external_id, Dataset.external_id).label("external_id")
    about = Dataset.id.label("dataset_id"), Dataset.job_id, Job.algorithm, Job.pipeline_id, external_id
    query = (
        select(*about, model.position, model.module, *search.columns)
        .join_from(Dataset, model, Dataset.findings_id == model.findings_id)
        .outerjoin(Job, Job.id == Dataset.job_id)
        .outerjoin(Pipeline, Pipeline.id == Job.pipeline_id)
        .where(search.matches)
        .order_by(Dataset.id.desc(), model.position)
    )
    if paging.cursor is not None:
        last_id, _, position = paging.cursor.partition(".")
        holders = holders.where(Dataset.id <= last_id)
        query = query.where((Dataset.id < last_id) | (model.position > int(position)))
    with service.database.read() as session:
        # Each has a match, though the cursor's may have none left. So these fill the page, and show if there is more.
        newest = dict(session.execute(holders.order_by(Dataset.id.desc()).limit(paging.limit + 2)).all())
        query = query.where(Dataset.id.in_(newest), model.findings_id.in_(set(newest.values())))
        rows = session.execute(query.limit(paging.limit + 1)).mappings().all()
        page = rows[: paging.limit]
        summaries = _summaries(session, {(row["job_id"], row["module"]) for row in page if row["job_id"]})
    items = [dict(row, summary=summaries.get((row["job_id"], row["module"]))) for row in page]
    return items, f"{page[-1]['dataset_id']}.{page[-1]['position']}" if len(rows) > len(page) else None


def _summaries(session: Session, modules: set[tuple[str, str]]) -> dict[tuple[str | None, str], Any]:
    query = select(Dataset.job_id, Summary.module, Summary.row).where(Summary.findings_id == Dataset.findings_id)
    wanted = Dataset.job_id.in_({job_id for job_id, _ in modules}), tuple_(Dataset.job_id, Summary.module).in_(modules)
    return {(job_id, module): json.loads(row) for job_id, module, row in session.execute(query.where(*wanted))}
