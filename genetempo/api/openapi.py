"""The OpenAPI document: what FastAPI derives from the routes and what it cannot know, in a form for generators."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genetempo.api import job_requests, problems

Node = dict[str, Any]

_HEADERS = {
    "X-Request-Id": ("string", "Finds the request in the service's log. It is your own, if you sent one."),
    "Location": ("string", "The path of what was created."),
    "Retry-After": ("integer", "The seconds to wait before trying again."),
}


def completed(document: Node) -> Node:
    schemas = document["components"]["schemas"]
    # FastAPI lists only models that are sent as application/json.
    problem = problems.Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
    schemas |= problem.pop("$defs") | {"Problem": problem}
    document["components"] |= {
        "securitySchemes": {
            "key": {"type": "http", "scheme": "bearer", "description": "From `genetempo keys create`."}
        },
        "headers": {
            name: {"description": text, "required": True, "schema": {"type": kind}}
            for name, (kind, text) in _HEADERS.items()
        },
        "responses": {f"Problem{status}": _problem_response(status) for status in problems.MEANINGS},
    }
    for path in document["paths"].values():
        for operation in path.values():
            _complete_operation(operation)
    for field in schemas["Body_create_dataset"]["properties"].values():
        _drop_null(field)

    known = json.loads(Path(__file__).with_name("examples.json").read_bytes()) | job_requests.examples()
    for node in _nodes(document):
        _type_keys(node)
        for media_type in ("application/json", problems.MEDIA_TYPE):
            if media_type in node and (found := _examples(node[media_type]["schema"], schemas, known)):
                node[media_type]["examples"] = {name: {"value": value} for name, value in found.items()}
    return document


def _complete_operation(operation: Node) -> None:
    responses, parameters = operation["responses"], operation.get("parameters", [])
    if "401" in responses:
        operation["security"] = [{"key": []}]
    for parameter in parameters:
        _drop_null(parameter["schema"])
    creates = any(parameter["name"] == "Idempotency-Key" for parameter in parameters)
    for status, response in responses.items():
        if int(status) in problems.MEANINGS:
            responses[status] = {"$ref": f"#/components/responses/Problem{status}"}
        else:
            response["headers"] = _headers("Location") if creates else _headers()
        if "text/event-stream" in response.get("content", ()):  # FastAPI's `itemSchema` is of OpenAPI 3.2
            response["content"] = {"text/event-stream": {"schema": {}}}


def _problem_response(status: int) -> Node:
    return {
        "description": problems.MEANINGS[status],
        "headers": _headers("Retry-After") if status in (429, 503) else _headers(),
        "content": {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }


def _headers(*more: str) -> Node:
    return {name: {"$ref": f"#/components/headers/{name}"} for name in ("X-Request-Id", *more)}


def _drop_null(schema: Node) -> None:
    """A query, a header and a form have no null. A generated client would send the word."""
    match schema.get("anyOf"):
        case [given, {"type": "null"}]:
            del schema["anyOf"]
            schema |= given


def _type_keys(node: Node) -> None:
    """pydantic's `patternProperties` allows other keys too, and generators lose the values' type."""
    if "patternProperties" in node:
        ((pattern, values),) = node.pop("patternProperties").items()
        node["propertyNames"] = node.get("propertyNames", {}) | {"pattern": pattern}
        node["additionalProperties"] = values


def _examples(schema: Node, schemas: Node, known: Node) -> Node:
    """By name, the `known` examples of a model, of each model in a union, or of the items of a page."""
    found = {}
    for choice in schema.get("oneOf", [schema]):
        if (name := choice.get("$ref", "").rpartition("/")[2]) in known:
            found[name] = known[name]
        elif name.endswith("Page"):
            items = _examples(schemas[name]["properties"]["items"]["items"], schemas, known)
            found[name] = {"items": list(items.values()), "next_cursor": None}
    return found


def _nodes(tree: Any) -> Iterator[Node]:
    """Every object of a JSON document, inner ones first."""
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(branch)
    if isinstance(tree, dict):
        yield tree
