"""Schemathesis hooks that put real ids into most requests, so that they get past the 404."""

import json
import os
import random

import schemathesis

REAL = json.loads(os.environ["REAL_IDS"])
chance = random.Random(0)


@schemathesis.hook
def before_call(context, case, kwargs):
    collection = case.path.removeprefix("/v1/").partition("/")[0]
    # A stream lasts as long as its job, so it always gets one that has ended.
    if "{id}" in case.path and collection in REAL and (case.path.endswith("events") or chance.random() < 0.8):
        case.path_parameters["id"] = chance.choice(REAL["spare" if case.method == "DELETE" else collection])
    if isinstance(case.body, dict) and isinstance(inputs := case.body.get("inputs"), dict) and chance.random() < 0.8:
        ports = REAL["ports"].get(str(case.body.get("algorithm")), {})
        for port, given in inputs.items():
            real = ports.get(port) or REAL["datasets"][0]
            inputs[port] = [real] * len(given) if isinstance(given, list) else real if given else given
