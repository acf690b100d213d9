"""docker-compose.yml without a Docker engine: a Compose client reads it, and its commands run as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from tests.needs import ROOT, lacking
from tests.service.servers import GENETEMPO, Postgres, Process, clean_environment, program, spare_port, until

SECRETS = {
    "POSTGRES_PASSWORD": "secret-of-postgres",
    "REDIS_PASSWORD": "secret-of-redis",
}


def compose_config(secrets):
    for client in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(client[0])
            and b"Compose version" in subprocess.run([*client, "version"], capture_output=True).stdout
        ):
            environment = {name: value for name, value in clean_environment().items() if name not in SECRETS}
            command = [*client, "--env-file", os.devnull, "config", "--format", "json"]
            return subprocess.run(command, cwd=ROOT, env=environment | secrets, capture_output=True, text=True)
    return lacking("needs Docker Compose 2 or later")


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    done = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_only_the_api_is_published_and_all_that_lasts_is_checked_and_kept():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert {
        name: [port["host_ip"] for port in service["ports"]] for name, service in services.items() if "ports" in service
    } == {"api": ["127.0.0.1"]}
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate"}
    assert services["postgres"]["volumes"][0]["type"] == "volume"
    assert services["api"]["volumes"] == services["worker"]["volumes"]


def test_the_files_commands_make_a_working_cluster(tmp_path):
    text = compose_config(SECRETS).stdout
    login = json.loads(text)["services"]["postgres"]["environment"]
    with ExitStack() as running:
        # Postgres has no command in the file: its image makes the user and the database from these variables.
        postgres = running.enter_context(Postgres(login["POSTGRES_USER"], login["POSTGRES_PASSWORD"]))
        postgres.new_database(login["POSTGRES_DB"])
        api_port = spare_port()
        addresses = {
            "@postgres:": "@127.0.0.1:",
            "@redis:": "@127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "file:///data": tmp_path.as_uri(),
        }
        for theirs, ours in addresses.items():
            text = text.replace(theirs, ours)
        services = json.loads(text)["services"]
        ports = {"5432": postgres.port, "6379": spare_port(), "8000": api_port}

        def local(word):
            return re.sub(r"(?:^|(?<=127\.0\.0\.1:))(5432|6379|8000)\b", lambda port: str(ports[port[1]]), word)

        def command(words):
            own = Path(sys.executable).with_name(words[0])
            return [own if own.exists() else program(words[0]), *map(local, words[1:])]

        for name in TopologicalSorter(
            {name: service.get("depends_on", {}) for name, service in services.items()}
        ).static_order():
            service = services[name]
            options = {
                "env": clean_environment() | {k: local(v) for k, v in service["environment"].items()},
                "cwd": tmp_path,
            }
            if "healthcheck" not in service:
                subprocess.run(command(service["command"]), check=True, **options)
                continue
            for _ in range(2 if name == "worker" else 1 if service.get("command") else 0):
                running.callback(Process(command(service["command"]), **options).kill)
            check = command(service["healthcheck"]["test"][1:])
            until(
                lambda check=check, options=options: (
                    subprocess.run(check, capture_output=True, **options).returncode == 0
                )
            )

        key = subprocess.check_output([GENETEMPO, "keys", "create", "lab"], text=True, **options)
        job = [GENETEMPO, "run", "simulate_modules", "--server", f"http://127.0.0.1:{api_port}", "--out", tmp_path]
        subprocess.run(job, env=clean_environment(api_key=key.strip()), check=True, timeout=120)
    assert len((tmp_path / "expression.tsv").read_text().splitlines()) == 1001
