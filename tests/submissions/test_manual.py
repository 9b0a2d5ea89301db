import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.submissions.lab import answer
from tests.support.machine import CHECKOUT, require


def test_the_rest_manuals_examples_run_as_written(server, new_key, environment, tmp_path):
    require(shutil.which("curl"), "curl")
    examples = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/rest.md").read_text(), re.DOTALL)
    key, path = new_key(), os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = environment | {"PATH": path, "PANELSCORE": server.url, "KEY": key}
    script = ["sh", "-ec", "".join(examples)]
    done = subprocess.run(script, env=variables, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    with server.client(key) as client:
        results = answer(client.get("/api/v1/results"))["results"]
    assert (len(results), results[-1]["sample_id"], results[-1]["status"]) == (13, "007", "scored")
