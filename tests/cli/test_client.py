"""The command's retries, against a stand-in for the service."""

import httpx
import pytest

from genetempo import InputError
from genetempo.cli.client import Client

ENDED = httpx.Response(202, json={"id": "job_1", "state": "succeeded"})


def problem(status, code, retry_after):
    headers = {"content-type": "application/problem+json", "retry-after": str(retry_after)}
    return httpx.Response(status, headers=headers, json={"code": code, "detail": "Not now."})


@pytest.fixture
def submit(monkeypatch):
    """Submits a job to a service that gives these answers, and returns the keys that were sent and the pauses."""

    def run(*answers):
        keys, pauses = [], []

        def answer(_, request):
            keys.append(request.headers["idempotency-key"])
            if isinstance(given := answers[len(keys) - 1], Exception):
                raise given
            return given

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
        monkeypatch.setattr("genetempo.cli.client.time.sleep", pauses.append)
        with Client("http://127.0.0.1:1", use_proxy=False) as client:
            client.see_through("jobs", {}, "job")
        return keys, pauses

    return run


def test_a_submission_is_repeated_with_one_key_as_late_as_the_service_asks(submit):
    keys, pauses = submit(problem(429, "queue_limit", 5), httpx.ReadError("lost"), httpx.Response(502), ENDED)
    assert (len(keys), len(set(keys)), pauses) == (4, 1, [5, 1, 1])


@pytest.mark.parametrize(
    ("first", "code"),
    [
        (httpx.ConnectError("refused"), "server_unreachable"),
        (problem(429, "storage_limit", 600), "storage_limit"),
        (problem(422, "wrong_kind", 1), "wrong_kind"),
    ],
)
def test_what_waiting_would_not_mend_is_told_at_once(submit, first, code):
    with pytest.raises(InputError) as refusal:
        submit(first, ENDED)
    assert refusal.value.code == code
