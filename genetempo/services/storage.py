"""Counting the uses of blobs, and freeing those that have none.

Equal data share a blob, so one may be written again just as it is being freed. Both happen under its row's lock: the
writer checks that the blob is there before it commits, and the freer that it is still unused before it deletes. A freer
that finds afterwards that it had lost the lock, being frozen or cut off, puts the blob back.
"""

import time
from collections import Counter
from collections.abc import Iterable

from sqlalchemy import case, select, update
from sqlalchemy.orm import Session

from genetempo.services import disks, search
from genetempo.services.blobs import BlobStore
from genetempo.services.database import OUTAGES, Now, now, upsert
from genetempo.services.errors import ConflictError
from genetempo.services.models import UNFINISHED, Blob, Job
from genetempo.services.service import Service

ORPHAN_SECONDS = 3600
"""How long a blob may lie in the store before its row is committed."""


class FreedError(ConflictError):
    def __init__(self) -> None:
        super().__init__("deleted_meanwhile", "The same data was being deleted at that moment. Send it again.")


def use(session: Session, blobs: BlobStore, digests: Iterable[str]) -> None:
    for digest, uses in sorted(Counter(digests).items()):
        added = upsert(session, Blob).values(digest=digest, uses=uses)
        more = {"uses": Blob.uses + uses, "unused_since": None}
        total = session.scalar(added.on_conflict_do_update(index_elements=["digest"], set_=more).returning(Blob.uses))
        if total == uses and blobs.written_at(digest) is None:
            raise FreedError


def release(session: Session, digests: Iterable[str]) -> None:
    for digest, uses in sorted(Counter(digests).items()):
        fewer = {"uses": Blob.uses - uses, "unused_since": case((Blob.uses == uses, Now()))}
        session.execute(update(Blob).where(Blob.digest == digest).values(fewer))


def free_unused(service: Service, most: int = 200) -> None:
    with service.database.read() as session:
        digests = session.scalars(select(Blob.digest).where(Blob.unused_since <= Now()).limit(most)).all()
    if digests:
        service.require_own_store()
    for digest in digests:
        try:
            _free(service, digest)
        except OUTAGES as outage:
            if not disks.is_full(outage):  # the next blob may make room for deleting this one's rows
                raise


def _free(service: Service, digest: str) -> None:
    due = select(Blob).where(Blob.digest == digest, Blob.unused_since <= Now()).with_for_update(skip_locked=True)
    with service.blobs.held(digest) as put_back, service.database.write() as session:
        if (blob := session.scalar(due)) is None:
            return
        if (service.blobs.written_at(digest) or 0) > (blob.unused_since or 0):  # a commit is likely on its way
            blob.unused_since = now(session) + ORPHAN_SECONDS
            return
        service.blobs.discard(digest)
        try:
            now(session)  # a transaction that still answers has kept its lock
        except OUTAGES:
            put_back()
            raise
        if blob.findings_id is not None:
            search.forget(session, blob.findings_id)
        session.delete(blob)


def find_orphans(service: Service) -> None:
    """Take up what dead processes left behind: blobs that were never committed, and the shards of ended jobs."""
    service.require_own_store()
    old = time.time() - ORPHAN_SECONDS
    service.blobs.discard_fragments(old)
    for batch in service.blobs.kept_since_before(old):
        with service.database.read() as session:
            unknown = set(batch) - set(session.scalars(select(Blob.digest).where(Blob.digest.in_(batch))))
        for digest in unknown:
            with service.database.write() as session:
                orphan = upsert(session, Blob).values(digest=digest, uses=0, unused_since=Now())
                session.execute(orphan.on_conflict_do_nothing())
    sharded = service.blobs.jobs_with_shards()
    with service.database.read() as session:
        live = set(session.scalars(select(Job.id).where(Job.id.in_(sharded), Job.state.in_(UNFINISHED))))
    for job_id in set(sharded) - live:
        service.blobs.discard_shards(job_id)
