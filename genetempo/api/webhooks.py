"""Routes for webhooks and their delivery log."""

from datetime import datetime
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Header, Response
from pydantic import BaseModel, Field

from genetempo.api.context import Context, Cursor, Limit, Once
from genetempo.api.problems import documented
from genetempo.services import models, records, webhooks
from genetempo.services.records import Paging
from genetempo.services.tasks import Failure
from genetempo.services.webhooks import EventType

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"], responses=documented(404))
messages = APIRouter(tags=["webhooks"])
"""What the service sends. It is there for the OpenAPI document."""


class WebhookRequest(BaseModel, extra="forbid"):
    url: str = Field(max_length=2000, examples=["https://lims.example.org/hooks/genetempo"])
    events: list[EventType] = Field(
        default_factory=lambda: list(get_args(EventType)), min_length=1, max_length=6, description="By default, all."
    )


class Webhook(BaseModel, from_attributes=True):
    id: str
    url: str
    events: list[str]
    active: bool = Field(description="False once the receiver has answered 410.")
    created_at: datetime


class NewWebhook(Webhook):
    secret: str = Field(description="Checks the signatures. It is shown only here.")


class WebhookPage(BaseModel):
    items: list[Webhook]
    next_cursor: str | None


class Ended(BaseModel):
    """A job, with its `algorithm` and `outputs`, or a pipeline, with its `title`."""

    id: str
    state: models.JobState
    external_id: str | None
    metadata: dict[str, Any]
    error: Failure | None
    algorithm: str | None = None
    outputs: dict[str, str] | None = None
    title: str | None = None


class Event(BaseModel):
    """The body of a webhook's message."""

    type: EventType
    timestamp: datetime
    data: Ended


class Attempt(BaseModel):
    at: datetime
    status: int | None
    error: str | None


class Delivery(BaseModel, from_attributes=True):
    id: str = Field(description="Sent as `webhook-id`, the same on every attempt.")
    state: models.DeliveryState
    payload: Event
    attempts: list[Attempt]
    next_attempt_at: datetime | None
    created_at: datetime


class DeliveryPage(BaseModel):
    items: list[Delivery]
    next_cursor: str | None


@messages.post(
    "ended",
    operation_id="receive_message",
    response_class=Response,
    response_description="Any 2xx counts as delivered.",
    responses={410: {"description": "Switches the webhook off."}, "default": {"description": "It is sent again."}},
)
def receive_message(
    body: Event,
    webhook_id: Annotated[str, Header(description="The same on every attempt.")],
    webhook_timestamp: Annotated[int, Header(description="This attempt's time, in seconds since 1970.")],
    webhook_signature: Annotated[str, Header(description="`v1,` and the HMAC-SHA256 of `ID.TIMESTAMP.BODY`.")],
) -> None:
    """A job or a pipeline has ended. Any Standard Webhooks library checks the signature."""


@router.post("", status_code=201, response_model=NewWebhook, responses=documented(409))
def create_webhook(call: Context, response: Response, body: WebhookRequest, key: Once = None) -> Any:
    """Be told when the project's jobs and pipelines end. The operator must have allowed the host."""
    webhook = webhooks.create(call.service, call.project, body.url, body.events, key)
    response.headers["Location"] = f"{router.prefix}/{webhook.id}"
    return webhook


@router.get("", response_model=WebhookPage)
def list_webhooks(call: Context, cursor: Cursor = None, limit: Limit = 100) -> Any:
    """List webhooks, newest first."""
    return records.find(call.service, models.Webhook, call.project, Paging(cursor, limit))._asdict()


@router.get("/{id}", response_model=Webhook)
def get_webhook(call: Context, id: str) -> Any:
    """Describe a webhook."""
    return records.get(call.service, models.Webhook, call.project, id)


@router.delete("/{id}", status_code=204)
def delete_webhook(call: Context, id: str) -> None:
    """Delete a webhook, with its log and what it has not been sent."""
    webhooks.remove(call.service, call.project, id)


@router.get("/{id}/deliveries", response_model=DeliveryPage)
def list_deliveries(
    call: Context, id: str, state: models.DeliveryState | None = None, cursor: Cursor = None, limit: Limit = 100
) -> Any:
    """The messages of the last 30 days with each attempt's answer, newest first."""
    get_webhook(call, id)
    return records.find(
        call.service, models.Delivery, call.project, Paging(cursor, limit), webhook_id=id, state=state
    )._asdict()


@router.post("/{id}/deliveries/{delivery_id}/resend", status_code=202, response_model=Delivery)
def resend_delivery(call: Context, id: str, delivery_id: str) -> Any:
    """Send a message again now."""
    return webhooks.send_again(call.service, call.project, id, delivery_id)
