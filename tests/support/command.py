import json
import os
import subprocess
import sys


def run(*arguments, env=None, ok=True, input=None):
    """Run `panelscore` as a user does, and check that it succeeds, or refuses with no traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "panelscore", *map(str, arguments)],
        env={**os.environ, **(env or {})},
        input=input,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stderr
    return done


def run_json(*arguments, env=None):
    return json.loads(run(*arguments, "--json", env=env).stdout)
