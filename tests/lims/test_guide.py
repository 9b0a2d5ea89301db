import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.lims.messages import USUAL, send_json
from tests.lims.receivers import add_target, deliver
from tests.submissions.lab import answer
from tests.support.databases import free_port
from tests.support.machine import CHECKOUT, require


def examples(page):
    return re.findall(
        r"```(sh|python)\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL
    )


def test_the_guides_examples_run_as_written_and_agree(start_server, new_key, environment, tmp_path):
    require(shutil.which("curl"), "curl")
    port = str(free_port())
    server = start_server(options=["--mllp-port", port])
    script = "".join(
        code if language == "sh" else f"python -c {shlex.quote(code)}\n"
        for language, code in examples("integration.md")
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = environment | {"PATH": path, "PANELSCORE": server.url, "MLLP_PORT": port}
    done = subprocess.run(
        ["sh", "-ec", script], env=variables, cwd=tmp_path, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    with server.client(new_key("read_all")) as client:
        results = answer(client.get("/api/v1/results"))["results"]
    assert [result["sample_id"] for result in results] == ["T-4", "T-3", "T-2", "T-1"]
    assert [status for status, _ in {(r["status"], r["score"]) for r in results}] == ["scored"]


def test_the_example_of_a_receiver_verifies_a_real_call(lims, toy, database, webhook_receiver):
    target, defined = add_target(database, webhook_receiver.start()), {}
    send_json(lims, [USUAL])
    deliver(database, target)
    ((_, code),), ((_, headers, body),) = examples("webhooks.md"), webhook_receiver.received
    exec(code, defined)
    assert defined["changed_results"](target.secret, body, headers) == [1]
