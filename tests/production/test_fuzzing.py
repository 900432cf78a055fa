"""Schemathesis draws valid and invalid requests from /openapi.json."""

from collections import Counter

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import checks

from tests.support import PHRASE, enroll

CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_no_request_fails_the_service_or_departs_from_the_docs(
    start_server, database_url, scale, report
):
    server, statuses = start_server(database_url=database_url), Counter()
    schema = schemathesis.openapi.from_dict(server.client.get("/openapi.json").json())
    with requests.Session() as session:
        session.trust_env = False
        for result in schema.get_all_operations():
            speaker = enroll(server.client, result.ok().label, PHRASE)
            statuses += fuzz(result.ok(), server.url, session, speaker, scale(8, 100))
    report(statuses=dict(statuses))
    assert statuses.keys() >= {200, 404, 422}


def fuzz(operation, url, session, speaker, count):
    statuses = Counter()

    @settings(max_examples=count, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(st.one_of(*map(operation.as_strategy, schemathesis.GenerationMode)), st.booleans())
    def check(case, realistic):
        if realistic:
            make_realistic(case, speaker)
        reply = case.call_and_validate(url, session, checks=CHECKS, timeout=60)
        statuses[reply.status_code] += 1

    check()
    return statuses


def make_realistic(case, speaker):
    """Random ids and audio are refused at the door, so some cases get real ones."""
    if "id" in (case.path_parameters or {}):
        case.path_parameters["id"] = speaker["id"]
    if isinstance(case.body, dict) and "audio" in case.body:
        audio = case.body["audio"]
        case.body["audio"] = [PHRASE] * len(audio) if isinstance(audio, list) else PHRASE
