"""schemathesis against a server of our own. PANELSCORE_FUZZ_EXAMPLES=50 makes it a long run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from panelscore.audit.actor import Scope
from tests.lims.messages import Sample, act, send_fhir, send_hl7, usual

EXAMPLES = os.environ.get("PANELSCORE_FUZZ_EXAMPLES")
# No schema can say that a zip must be a bundle, or that a batch must exist.
ANY = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "401", "403", "404", "409", "422"]
"""
# These get requests past the 404s. They also replace the wrong values that one check looks for.
EXISTING = f"""{ANY}
[checks.negative_data_rejection]
enabled = false
[parameters]
"path.name" = "toy"
"path.version" = "1"
"path.id" = 1
"path.kind" = "DiagnosticReport"
"""
RUNS = [("sqlite", ANY, "coverage"), ("sqlite", EXISTING, "fuzzing")]
if EXAMPLES:
    ALL_PHASES = "coverage,fuzzing,stateful"
    RUNS = [
        (name, each, ALL_PHASES) for name in ("sqlite", "postgresql") for each in (ANY, EXISTING)
    ]


@pytest.mark.parametrize(("backend", "configuration", "phases"), RUNS, ids=range(len(RUNS)))
def test_no_request_gets_a_server_error_or_an_answer_unlike_the_document(
    server, toy, new_key, tmp_path, configuration, phases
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
        *("--seed", "7", "--max-examples", EXAMPLES or "3"),
        *("--phases", phases),
        *("--max-redirects", "0", "--request-timeout", "120", "--suppress-health-check", "all"),
    ]
    variables = os.environ | {"NO_PROXY": "*", "no_proxy": "*"}
    done = subprocess.run(
        command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert '"event":"fault"' not in server.log
