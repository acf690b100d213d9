"""The OpenAPI document, on its own. `test_contract.py` holds the service to it."""

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

from genetempo.core import catalogue
from tests.service.servers import Stack

OPERATIONS = """
    POST /v1/datasets create_dataset
    GET /v1/datasets list_datasets
    GET /v1/datasets/{id} get_dataset
    DELETE /v1/datasets/{id} delete_dataset
    POST /v1/datasets/{id}/reread reread_dataset
    GET /v1/datasets/{id}/content download_dataset
    GET /v1/datasets/{id}/rows list_rows
    POST /v1/estimates estimate_job
    POST /v1/jobs submit_job
    GET /v1/jobs list_jobs
    GET /v1/jobs/{id} get_job
    DELETE /v1/jobs/{id} delete_job
    GET /v1/jobs/{id}/events follow_job
    POST /v1/jobs/{id}/cancel cancel_job
    GET /v1/jobs/{id}/provenance get_provenance
    GET /v1/jobs/{id}/report get_job_report
    GET /v1/jobs/{id}/crate get_job_crate
    POST /v1/pipelines submit_pipeline
    GET /v1/pipelines list_pipelines
    GET /v1/pipelines/{id} get_pipeline
    DELETE /v1/pipelines/{id} delete_pipeline
    GET /v1/pipelines/{id}/events follow_pipeline
    POST /v1/pipelines/{id}/cancel cancel_pipeline
    GET /v1/pipelines/{id}/report get_pipeline_report
    GET /v1/pipelines/{id}/crate get_pipeline_crate
    GET /v1/algorithms list_algorithms
    GET /v1/presets list_presets
    GET /v1/references list_references
    GET /v1/me get_me
    GET /v1/search search_modules
    POST /v1/webhooks create_webhook
    GET /v1/webhooks list_webhooks
    GET /v1/webhooks/{id} get_webhook
    DELETE /v1/webhooks/{id} delete_webhook
    GET /v1/webhooks/{id}/deliveries list_deliveries
    POST /v1/webhooks/{id}/deliveries/{delivery_id}/resend resend_delivery
    GET /metrics get_metrics
    GET /healthz check_alive
    GET /readyz check_ready
"""


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("openapi"), plugins=False, threads=1) as running:
        yield running


@pytest.fixture(scope="module")
def document(embedded):
    return embedded.http.get("/openapi.json").json()


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}", operation


def json_bodies(document):
    """Each that has examples."""
    holders = [*document["components"]["responses"].values(), document["webhooks"]["ended"]["post"]["requestBody"]]
    for _, operation in operations(document):
        holders += [operation.get("requestBody", {}), *operation["responses"].values()]
    return [body for holder in holders for body in holder.get("content", {}).values() if "examples" in body]


def test_operation_ids_never_change(document):
    """Generated clients name their functions by them."""
    found = {f"{route} {operation['operationId']}" for route, operation in operations(document)}
    assert found == {line.strip() for line in OPERATIONS.strip().splitlines()}


def test_the_document_is_valid_for_its_version(document):
    assert document["openapi"].startswith("3.1.")
    OpenAPIV31SpecValidator(document).validate()


def test_every_example_fits_its_schema(document):
    shown = set()
    for body in json_bodies(document):
        validator = Draft202012Validator(body["schema"] | {"components": document["components"]})
        for name, example in body["examples"].items():
            validator.validate(example["value"])
            shown.add(name)
    assert shown >= {"Job", "JobPage", "ExpressionDataset", "PipelineRequest", "Pipeline", "Event", "Problem"}
    assert shown >= {f"{algorithm.title}Job" for algorithm in catalogue.algorithms()}, "give required ones `examples`"


def test_the_catalogue_and_the_document_cover_every_algorithm(embedded, document):
    listed = {item["name"]: item for item in embedded.http.get("/v1/algorithms").json()["items"]}
    assert listed["ectdisa"]["params"]["properties"]["permutations"]["default"] == 199
    assert listed["enrich"]["inputs"][0]["kinds"] == ["gene_sets", "modules"]
    body = document["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(body["discriminator"]["mapping"]) == set(listed) >= set(catalogue.CATALOGUE)


def test_keys_and_headers_are_declared(document):
    for route, operation in operations(document):
        assert ("security" in operation) != route.endswith(("healthz", "readyz"))
    accepted = document["paths"]["/v1/jobs"]["post"]["responses"]["202"]
    assert set(accepted["headers"]) == {"Location", "X-Request-Id"}
    assert set(document["components"]["responses"]["Problem429"]["headers"]) == {"Retry-After", "X-Request-Id"}
