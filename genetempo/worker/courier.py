"""Sends the outbox's messages as Standard Webhooks. Every API process runs one, on its event loop."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime

import httpx
from anyio import to_thread
from standardwebhooks import Webhook

from genetempo.core.errors import InputError
from genetempo.services import webhooks
from genetempo.services.database import OUTAGES
from genetempo.services.logs import log
from genetempo.services.service import Service
from genetempo.services.webhooks import TIMEOUT_SECONDS, Answer, Letter

_POLL_SECONDS = 0.25
_MOST_AT_ONCE = 50


async def deliver_forever(service: Service) -> None:
    """One message at a time to each webhook, so that a slow receiver delays only itself."""
    sending: dict[str, asyncio.Task[None]] = {}
    # Neither redirects nor the environment's proxies may lead a message to another host.
    async with httpx.AsyncClient(trust_env=False, timeout=None, headers={"user-agent": "genetempo"}) as http:
        try:
            while True:
                sending = {webhook_id: task for webhook_id, task in sending.items() if not task.done()}
                try:
                    room = _MOST_AT_ONCE - len(sending)
                    for letter in await to_thread.run_sync(webhooks.take_due, service, list(sending), room):
                        sending[letter.webhook_id] = asyncio.create_task(_deliver(service, http, letter))
                except OUTAGES:  # the dispatcher says so
                    pass
                except Exception:
                    log.exception("The outbox could not be read.")
                if sending:
                    await asyncio.wait(sending.values(), timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                else:
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            for task in sending.values():
                task.cancel()


async def _deliver(service: Service, http: httpx.AsyncClient, letter: Letter) -> None:
    answer = await _send(service, http, letter)
    log.info("Webhook called.", extra={"delivery_id": letter.id, "status": answer.status, "error": answer.error})
    with suppress(*OUTAGES):  # it falls due again, and the receiver knows it by its id
        await to_thread.run_sync(webhooks.record, service, letter, answer)


async def _send(service: Service, http: httpx.AsyncClient, letter: Letter) -> Answer:
    body, moment = json.dumps(letter.payload, separators=(",", ":")), datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": letter.id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": Webhook(letter.secret).sign(letter.id, moment, body),
    }
    try:
        url = webhooks.allowed_url(service.settings, letter.url)  # the operator may have changed the list
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            http.stream("POST", url, content=body, headers=headers) as response,
        ):
            pause = response.headers.get("retry-after", "")
            return Answer(response.status_code, retry_after=float(pause) if pause.isdecimal() else 0)
    except InputError as refusal:
        return Answer(error=refusal.message)
    except TimeoutError:
        return Answer(error=f"There was no answer in {TIMEOUT_SECONDS} seconds.")
    except httpx.HTTPError as fault:
        return Answer(error=f"{type(fault).__name__}: {fault}"[:200])
