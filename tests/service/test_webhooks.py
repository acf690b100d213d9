"""Webhooks, to a receiver of the test's own on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from genetempo import InputError
from genetempo.services.settings import Settings
from genetempo.services.webhooks import allowed_url
from tests.service.servers import until
from tests.service.test_jobs import refusal


class Receiver(ThreadingHTTPServer):
    """Gives its `answers` in turn, and then 200."""

    def __init__(self, stack):
        self.stack, self.answers, self.received = stack, [], []
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def subscribe(self, **body):
        self.hook = self.stack.http.post("/v1/webhooks", json={"url": f"{self.url}/hook"} | body).json()
        self.path = f"/v1/webhooks/{self.hook['id']}"

    def events(self, count):
        """Checked as a receiver would check them."""
        until(lambda: len(self.received) >= count)
        return [Webhook(self.hook["secret"]).verify(body, headers) for _, headers, body in self.received]

    def log(self):
        return self.stack.http.get(f"{self.path}/deliveries").json()["items"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(
            (self.path, dict(self.headers), self.rfile.read(int(self.headers["content-length"])))
        )
        status, headers = self.server.answers.pop(0) if self.server.answers else (200, {})
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(stack):
    until(lambda: not any(stack.http.get(f"/v1/jobs?state={state}").json()["items"] for state in ("queued", "running")))
    with Receiver(stack) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        stack.http.delete(server.path)
        server.shutdown()


def test_a_message_is_signed_and_its_retry_survives_a_restart(stack, receiver):
    receiver.answers = [(307, {"location": f"{receiver.url}/elsewhere", "retry-after": "3"})]
    receiver.subscribe(events=["job.succeeded"])
    body = {"algorithm": "squares", "params": {"parts": 1}, "external_id": "LIMS-1", "metadata": {"plate": 7}}
    job = stack.result(stack.http.post("/v1/jobs", json=body).json()["id"])
    until(lambda: receiver.log()[0]["attempts"])
    stack.api.kill()
    assert len(receiver.received) == 1
    stack.api.start()
    first, second = receiver.events(2)
    assert (first, first["type"]) == (second, "job.succeeded")
    assert job | first["data"] == job
    assert {(path, headers["webhook-id"]) for path, headers, _ in receiver.received} == {
        ("/hook", receiver.log()[0]["id"])
    }
    (delivery,) = until(lambda: [item for item in receiver.log() if item["state"] == "delivered"])
    assert [attempt["status"] for attempt in delivery["attempts"]] == [307, 200]
    assert "secret" not in stack.http.get(receiver.path).text + stack.http.get("/v1/webhooks").text
    stack.http.post(f"{receiver.path}/deliveries/{delivery['id']}/resend")
    assert receiver.events(3)[2] == first


def test_a_pipeline_sends_one_message_and_410_ends_them(stack, receiver):
    receiver.answers = [(410, {})]
    receiver.subscribe()
    steps = {
        "data": {"algorithm": "simulate_modules"},
        "mean": {"algorithm": "mean_of", "inputs": {"expression": "data.expression"}},
    }
    pipeline = stack.http.post("/v1/pipelines", json={"steps": steps}).json()
    assert [(event["type"], event["data"]["id"]) for event in receiver.events(1)] == [
        ("pipeline.succeeded", pipeline["id"])
    ]
    until(lambda: not stack.http.get(receiver.path).json()["active"])
    stack.run("squares", parts=1)
    assert [delivery["state"] for delivery in receiver.log()] == ["failed"]


def test_a_host_that_is_not_listed_is_refused_when_the_webhook_is_made(stack):
    refusal(stack.http.post("/v1/webhooks", json={"url": "http://localhost:1/"}), 422, "host_not_allowed")


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://LIMS.example/hook", True),
        ("http://lims.example:8080/hook", True),
        ("https://tight.example/", True),
        ("http://tight.example/", False),
        ("https://lims.example.other.example/", False),
        ("https://lims.example@other.example/", False),
        ("https://other.example/#lims.example", False),
        ("ftp://lims.example/", False),
        ("http://lims.example:99999/", False),
        ("http:///", False),
    ],
)
def test_the_list_of_hosts(url, allowed):
    """Only the address is parsed. Nothing is called."""
    settings = Settings(webhook_hosts="lims.example, tight.example:443")
    if allowed:
        assert allowed_url(settings, url).host.endswith(".example")
    else:
        with pytest.raises(InputError):
            allowed_url(settings, url)
    with pytest.raises(InputError):
        allowed_url(Settings(webhook_hosts=""), url)
