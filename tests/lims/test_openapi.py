"""schemathesis against a server of our own. PANELSCORE_FUZZ_EXAMPLES=50 makes it a long run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from panelscore.audit.actor import Scope
from tests.lims.messages import Sample, act, send_fhir, send_hl7, usual

EXAMPLES = os.environ.get("PANELSCORE_FUZZ_EXAMPLES")
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,ignored_auth"
)
# Without these, nearly every request would end at a 404.
EXISTING = """
[parameters]
"path.name" = "toy"
"path.version" = "1"
"path.id" = 1
"path.kind" = "DiagnosticReport"
"""


@pytest.mark.parametrize(
    ("backend", "configuration"),
    [("sqlite", EXISTING), *([("postgresql", EXISTING), ("sqlite", "")] if EXAMPLES else [])],
    ids=lambda text: text if text.isalpha() else "existing" if text else "any",
)
def test_no_request_gets_a_server_error_or_an_answer_unlike_the_document(
    server, toy, new_key, tmp_path, configuration
):
    with server.client(new_key()) as lims:
        send_hl7(lims, Sample(), Sample("S-2", usual(Alanine="lost")))
        send_fhir(lims, Sample("S-3"))
    key = new_key(*Scope, name="everything")
    with server.client(key) as client:
        act(client, {"id": 1}, "release")
    (tmp_path / "schemathesis.toml").write_text(configuration)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {key}"),
        *("--checks", CHECKS, "--seed", "7", "--max-examples", EXAMPLES or "3"),
        *("--phases", "coverage,fuzzing,stateful" if EXAMPLES else "fuzzing"),
        *("--max-redirects", "0", "--request-timeout", "120", "--suppress-health-check", "all"),
    ]
    variables = os.environ | {"NO_PROXY": "*", "no_proxy": "*"}
    done = subprocess.run(
        command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert '"event":"fault"' not in server.log
