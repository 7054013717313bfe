"""Requests generated from the API's own description never find a 500."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from tests.support.servers import api_server
from tests.support.small_shop import install


def test_no_generated_request_is_a_server_error(tmp_path):
    install(tmp_path)
    with api_server(tmp_path) as api:
        schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
        operations = [found.ok() for found in schema.get_all_operations()]
        statuses = set()
        for operation in operations:
            cases = operation.as_strategy() | operation.as_strategy(GenerationMode.NEGATIVE)

            @settings(
                max_examples=25 if "Shop" in operation.tags else 4,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(cases)
            def send(case):
                response = case.call(str(api.base_url), headers=dict(api.headers))
                assert response.status_code < 500, case.as_curl_command()
                statuses.add(response.status_code)

            send()
        assert len(operations) > 20 and {200, 404, 422} <= statuses
