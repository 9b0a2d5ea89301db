import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import suppress

import httpx2
import pytest

from panelscore.audit.actor import Scope
from tests.accounts.forms import fill, shown_secret, sign_in
from tests.support.command import run
from tests.support.databases import free_port
from tests.support.machine import CHECKOUT, require
from tests.web.samples import submit


@pytest.fixture
def server(start_server):
    return start_server(workers=2)


@pytest.fixture
def through_proxy(server, tmp_path):
    """A client of nginx, set up with the manual's own configuration, on loopback."""
    nginx = require(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out fullchain.pem -subj /CN=test"
    arguments = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *arguments], cwd=tmp_path, check=True, capture_output=True)
    port = free_port()
    manual = (CHECKOUT / "docs" / "deploy.md").read_text(encoding="utf-8")
    site = (
        re.search(r"```nginx\n(.*?)```", manual, re.S)[1]
        .replace("listen 443", f"listen 127.0.0.1:{port}")
        .replace("/etc/ssl/panelscore", str(tmp_path))
        .replace("http://127.0.0.1:8000", server.url)
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    main = "daemon off; master_process off; pid pid; events {}"
    (tmp_path / "nginx.conf").write_text(f"{main} http {{ {folders} {site} }}")
    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    with (
        subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy,
        httpx2.Client(
            base_url=f"https://127.0.0.1:{port}", verify=trust, trust_env=False
        ) as client,
    ):
        client.timeout = 120
        try:
            while proxy.poll() is None and not _answers(client):
                time.sleep(0.05)
            yield client
        finally:
            proxy.terminate()


def _answers(client):
    with suppress(httpx2.ConnectError):
        return client.get("/health")


@pytest.mark.parametrize("backend", ["postgresql"])
def test_two_workers_serve_https_behind_the_documented_proxy(
    server, through_proxy, add_user, new_key
):
    add_user("admin")
    entered = sign_in(through_proxy, "admin")
    assert "Secure" in entered.headers["set-cookie"]
    assert "max-age" in entered.headers["strict-transport-security"]
    link = shown_secret(fill(through_proxy, "/users", username="bo", role="reviewer"))
    assert link.startswith(f"{through_proxy.base_url}/choose-password")

    through_proxy.headers["authorization"] = f"Bearer {new_key(Scope.SUBMIT, Scope.METRICS)}"
    assert [submit(through_proxy).status_code for _ in range(6)] == [201] * 6
    assert re.search(r'_count{.*/submissions",status="201"} 6', through_proxy.get("/metrics").text)
    server.stop()
    assert '"level":"error"' not in server.log


def test_a_port_in_use_is_refused_in_plain_words(environment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = run("serve", "--port", taken.getsockname()[1], env=environment, ok=False)
    assert "--port" in refused.stderr
