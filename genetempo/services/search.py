"""Which of a project's modules hold a gene, or are enriched for a term."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, select, tuple_, update
from sqlalchemy.orm import Session

from genetempo.services.models import Base, Blob, Dataset, Finding, Hit, Job, Member, Summary
from genetempo.services.records import Paging
from genetempo.services.service import Service
from genetempo.services.stored import Stored

Found = tuple[list[dict[str, Any]], str | None]


def index(session: Session, stored: Stored) -> None:
    """Add a blob's findings, unless it has them. The caller holds its lock."""
    first = update(Blob).where(Blob.digest == stored.digest, ~Blob.searchable).values(searchable=True)
    if stored.findings and session.scalar(first.returning(Blob.digest)):
        for table, rows in stored.findings.items():
            _load(session, table, [(stored.digest, position, *row) for position, row in enumerate(rows)])


def _load(session: Session, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Through the driver: for a genome's members that is several times faster than the ORM."""
    connection, columns = session.connection(), [f'"{column.name}"' for column in Base.metadata.tables[table].columns]
    target = f"{table} ({', '.join(columns)})"
    if connection.dialect.name == "postgresql":
        with connection.connection.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:  # type: ignore[attr-defined]
            for row in rows:
                copy.write_row(row)
    elif rows:
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows)


def by_gene(service: Service, project: str, gene: str, paging: Paging) -> Found:
    return _find(service, project, Member, Member.lower_gene == gene.lower(), paging, Member.gene, Member.score)


def by_term(service: Service, project: str, term: str, paging: Paging) -> Found:
    matches = Hit.term.in_({term, term.upper()}) | Hit.name.icontains(term, autoescape=True)
    return _find(service, project, Hit, matches, paging, Hit.term, Hit.name, Hit.p, Hit.p_adj)


def _find(
    service: Service, project: str, model: type[Finding], matches: ColumnElement[bool], paging: Paging, *columns: Any
) -> Found:
    """The newest data sets first, and within one in the order of its rows."""
    about = Dataset.id.label("dataset_id"), Dataset.job_id, Job.algorithm, Job.external_id, Job.pipeline_id
    query = (
        select(*about, model.position, model.module, *columns)
        .join_from(model, Dataset, Dataset.digest == model.digest)
        .outerjoin(Job, Job.id == Dataset.job_id)
        .where(Dataset.project == project, matches)
        .order_by(Dataset.id.desc(), model.position)
    )
    if paging.cursor is not None:
        last_id, _, position = paging.cursor.partition(".")
        query = query.where((Dataset.id < last_id) | ((Dataset.id == last_id) & (model.position > int(position))))
    with service.database.read() as session:
        rows = session.execute(query.limit(paging.limit + 1)).mappings().all()
        page = rows[: paging.limit]
        summaries = _summaries(session, {(row["job_id"], row["module"]) for row in page if row["job_id"]})
    items = [dict(row, summary=summaries.get((row["job_id"], row["module"]))) for row in page]
    return items, f"{page[-1]['dataset_id']}.{page[-1]['position']}" if len(rows) > len(page) else None


def _summaries(session: Session, modules: set[tuple[str, str]]) -> dict[tuple[str | None, str], Any]:
    query = select(Dataset.job_id, Summary.module, Summary.row).join(Summary, Summary.digest == Dataset.digest)
    wanted = Dataset.job_id.in_({job_id for job_id, _ in modules}), tuple_(Dataset.job_id, Summary.module).in_(modules)
    return {(job_id, module): json.loads(row) for job_id, module, row in session.execute(query.where(*wanted))}
