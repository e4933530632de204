"""docs/api-surface.md against what the station declares, and against what it does."""

import os
import re
from pathlib import Path

import pytest
import schemathesis
from fastapi.routing import iter_route_contexts
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from drone_mcp.api.principal import ROLES
from drone_mcp.station.http.policy import OPERATORS
from drone_mcp.station.http.router import GuardedRoute, Router
from support.station import ok

TABLE = (Path(__file__).parents[2] / "docs/api-surface.md").read_text()
ROW = re.compile(r"^\| `(\w+) (/\S*)` \| (\S+) \| (.+?) \| (yes|no) \|", re.MULTILINE)
EXAMPLES = int(os.environ.get("DRONE_MCP_FUZZ_EXAMPLES", "4"))  # for each route
ENDLESS = "/api/fleet/console"


def documented():
    named = {"public": set(), "any role": set(ROLES)}
    return {
        (method, path): (route_class, named.get(who, set(who.split(", "))), key == "yes")
        for method, path, route_class, who, key in ROW.findall(TABLE)
    }


def declared(app):
    found = {}
    for context in iter_route_contexts(app.routes):
        route, policy = context.original_route, ("read", set(), False)
        if isinstance(route, GuardedRoute):
            extra = route.openapi_extra
            policy = (extra["x-route-class"], set(extra["x-roles"]), extra["x-honours-key"])
        for method in getattr(route, "methods", {"GET"}) - {"HEAD"}:
            found[method, context.path] = policy
    return found


def test_every_route_is_in_the_table_and_agrees_with_it(lite):
    assert declared(lite.app) == documented()


@pytest.mark.parametrize("guarded", [True, False])
def test_a_route_that_is_not_in_the_table_is_noticed(lite, guarded):
    router = Router()
    add = router.post("/api/fly", "write", OPERATORS) if guarded else lite.app.post("/api/fly")
    add(lambda: None)
    lite.app.include_router(router.api)
    assert declared(lite.app).keys() - documented().keys() == {("POST", "/api/fly")}


def test_every_route_admits_just_its_roles_and_honours_the_key_as_written(lite):
    for (method, path), (route_class, roles, honours_key) in documented().items():
        url = re.sub(r"\{\w+\}", "drone1", path)
        if not roles:
            assert lite.anonymous.request(method, url).status_code not in (401, 403), path
            continue
        assert lite.anonymous.request(method, url).status_code == 401, path
        for role in ROLES:
            for _ in range(2):
                request = getattr(lite, role).stream(method, url, headers={"Idempotency-Key": "k"})
                with request as answer:
                    if path != ENDLESS:
                        answer.read()
            assert (answer.status_code == 403) == (role not in roles), (path, role)
            replayed = "idempotency-replayed" in answer.headers
            assert replayed == (honours_key and role in roles), (path, role)
        if route_class == "approval":
            assert roles == {"operator"}
        lite.anonymous.cookies.clear()


def test_no_generated_request_gets_a_5xx_or_an_answer_unlike_the_schema(api):
    """The ids are real half of the time, so that requests get past the look-up."""
    mission_id = api.flying()
    api.fleet.fly(mission_id, until_s=3)
    known = {
        ("mission-plans", "id"): api.propose()["id"],
        ("missions", "id"): mission_id,
        ("vehicles", "vehicle"): "drone2",
    }
    document = ok(api.anonymous.get("/openapi.json"))
    config = schemathesis.Config.from_dict({"generation": {"mode": "all"}})
    schema = schemathesis.openapi.from_dict(document, config=config)
    checks = [
        not_a_server_error,
        status_code_conformance,
        content_type_conformance,
        response_schema_conformance,
    ]
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 50

    @settings(
        max_examples=EXAMPLES,
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(data=st.data())
    def probe(operation, data):
        mode = data.draw(st.sampled_from(list(schemathesis.GenerationMode)))
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if data.draw(st.booleans()):
            for (resource, name), value in known.items():
                if operation.path.startswith(f"/api/{resource}/{{{name}}}"):
                    case.path_parameters[name] = value
        role = "operator" if "operator" in operation.definition.raw["x-roles"] else "worker"
        headers = {"Authorization": f"Bearer {api.tokens[role]}"}
        case.call_and_validate(api.url, headers=headers, checks=checks, allow_redirects=False)

    for operation in operations:
        if operation.path != ENDLESS:
            probe(operation)


def test_metrics_count_requests_and_name_nobody(lite):
    lite.flying()
    text = lite.anonymous.get("/metrics").text
    assert 'drone_mcp_requests_total{class="gated-write",status="200"} 1.0' in text
    assert "drone_mcp_missions_flying 1.0" in text
    assert "operator" not in text
    assert ok(lite.anonymous.get("/healthz")) == {"status": "ok"}
