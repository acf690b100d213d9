"""Webhooks, and the outbox that their messages wait in. A message is committed with the event that it tells of."""

import base64
import random
import secrets
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import httpx
from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from genetempo.core.errors import InputError, clip
from genetempo.services import records
from genetempo.services.database import Now, now
from genetempo.services.errors import ConflictError, NotFoundError
from genetempo.services.idempotency import create_once
from genetempo.services.models import Delivery, Webhook, Work, new_id
from genetempo.services.service import Service
from genetempo.services.settings import Settings

EventType = Literal[
    "job.succeeded", "job.failed", "job.cancelled", "pipeline.succeeded", "pipeline.failed", "pipeline.cancelled"
]
MOST_WEBHOOKS = 20
TIMEOUT_SECONDS = 15
RETRY_SECONDS = (2, 10, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 24 * 3600, 24 * 3600)
LOG_SECONDS = 30 * 24 * 3600


class Letter(NamedTuple):
    id: str
    webhook_id: str
    url: str
    secret: str
    payload: dict[str, Any]


class Answer(NamedTuple):
    status: int | None = None
    error: str | None = None
    retry_after: float = 0


def allowed_url(settings: Settings, text: str) -> httpx.URL:
    """Parsed by the library that will call it, so that the host checked is the host called."""
    try:
        url = httpx.URL(text)
        host = url.raw_host.decode()
    except (httpx.InvalidURL, ValueError):
        url, host = httpx.URL(), ""
    if url.scheme not in ("http", "https") or not host or url.userinfo or not 0 < (url.port or 1) < 65536:
        raise InputError("invalid_request", "Give an http or https address, without a password.", pointer="/url")
    host = f"[{host}]" if ":" in host else host
    allowed = {entry.strip() for entry in settings.webhook_hosts.lower().split(",")}
    if not allowed & {host, f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}"}:
        message = (
            f"Webhooks may not go to {clip(url.netloc.decode())}. The operator can add it to GENETEMPO_WEBHOOK_HOSTS."
        )
        raise InputError("host_not_allowed", message, pointer="/url")
    return url


def create(service: Service, project: str, url: str, events: Sequence[str], key: str | None) -> Webhook:
    def add(session: Session) -> Webhook:
        if session.execute(select(func.count()).where(Webhook.project == project)).scalar_one() >= MOST_WEBHOOKS:
            raise ConflictError("too_many_webhooks", f"A project may have {MOST_WEBHOOKS} webhooks. Delete one first.")
        secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        facts = {"url": str(allowed_url(service.settings, url)), "events": list(events), "secret": secret}
        session.add(row := Webhook(id=new_id("wh"), project=project, created_at=now(session), **facts))
        return row

    return create_once(service, project, key, Webhook, [url, events], add)


def remove(service: Service, project: str, webhook_id: str) -> None:
    with service.database.write() as session:
        session.delete(records.owned(session, Webhook, project, webhook_id, lock=True))


def announce(session: Session, ended: Work, **more: Any) -> None:
    """Put a message in the outbox for each webhook that wants to hear that this job or pipeline ended."""
    event, moment = f"{ended.noun}.{ended.state}", ended.finished_at or 0
    facts = {"id": ended.id, "state": ended.state, "external_id": ended.external_id, "metadata": ended.meta}
    stamp = datetime.fromtimestamp(moment, UTC).isoformat()
    payload = {"type": event, "timestamp": stamp, "data": facts | {"error": ended.error} | more}
    active = select(Webhook).filter_by(project=ended.project, active=True).with_for_update(read=True, key_share=True)
    for webhook in session.scalars(active).all():
        if event in webhook.events:
            due = {"created_at": moment, "next_attempt_at": moment, "payload": payload}
            session.add(Delivery(id=new_id("msg"), project=ended.project, webhook_id=webhook.id, **due))


def take_due(service: Service, busy: Collection[str], most: int) -> list[Letter]:
    """The next message of each webhook that is not `busy`. If its sender dies, it falls due again."""
    due = Delivery.next_attempt_at <= Now()
    firsts = select(func.min(Delivery.id)).where(due, Delivery.webhook_id.not_in(busy)).group_by(Delivery.webhook_id)
    with service.database.read() as session:
        if not (ids := session.scalars(firsts.limit(most)).all()):
            return []
    with service.database.write() as session:
        take = update(Delivery).where(Delivery.id.in_(ids), due).values(next_attempt_at=Now() + TIMEOUT_SECONDS + 5)
        taken = session.scalars(take.returning(Delivery.id)).all()
        letters = select(Delivery.id, Webhook.id, Webhook.url, Webhook.secret, Delivery.payload).join(Webhook)
        return [Letter(*row) for row in session.execute(letters.where(Delivery.id.in_(taken)))]


def record(service: Service, letter: Letter, answer: Answer) -> None:
    with service.database.write() as session:
        if answer.status == 410:  # the receiver's way of saying that it wants no more
            session.execute(update(Webhook).filter_by(id=letter.webhook_id).values(active=False))
            waiting = update(Delivery).filter_by(webhook_id=letter.webhook_id, state="pending")
            session.execute(waiting.values(state="failed", next_attempt_at=None))
        if (delivery := session.get(Delivery, letter.id, with_for_update=True)) is None:
            return
        moment, retries = now(session), len(delivery.attempts)
        delivery.attempts = [*delivery.attempts[-99:], {"at": moment, "status": answer.status, "error": answer.error}]
        if 200 <= (answer.status or 0) < 300:
            delivery.state, delivery.next_attempt_at = "delivered", None
        elif delivery.state == "pending" and retries < len(RETRY_SECONDS):
            pause = RETRY_SECONDS[retries] * random.uniform(0.8, 1.2)
            delivery.next_attempt_at = moment + max(pause, min(answer.retry_after, RETRY_SECONDS[-1]))
        elif delivery.state == "pending":
            delivery.state, delivery.next_attempt_at = "failed", None


def send_again(service: Service, project: str, webhook_id: str, delivery_id: str) -> Delivery:
    with service.database.write() as session:
        delivery = records.owned(session, Delivery, project, delivery_id, lock=True)
        if delivery.webhook_id != webhook_id:
            raise NotFoundError(Delivery.noun, delivery_id)
        delivery.state, delivery.next_attempt_at = "pending", now(session)
        return delivery


def forget_old(service: Service) -> None:
    with service.database.write() as session:
        session.execute(delete(Delivery).where(Delivery.state != "pending", Delivery.created_at < Now() - LOG_SECONDS))
