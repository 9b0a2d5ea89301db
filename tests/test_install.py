"""The built package, away from the checkout."""

import subprocess
import sys
import zipfile

import pytest

from panelscore import resources
from tests.support.machine import CHECKOUT
from tests.support.server import Server


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


def test_the_wheel_carries_every_file_that_the_program_reads(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    roots = {CHECKOUT / "app" / "panelscore": CHECKOUT / "app" / "panelscore"}
    folders = (resources.MIGRATIONS, resources.MODELS, resources.STATIC, resources.TEMPLATES)
    for folder, root in (roots | dict.fromkeys(folders, CHECKOUT)).items():
        files = [path for path in folder.rglob("*") if path.is_file()]
        kept = [path for path in files if "__pycache__" not in path.parts]
        assert {f"panelscore/{path.relative_to(root).as_posix()}" for path in kept} <= packed


def test_installed_from_the_wheel_it_serves_and_scores_the_example(wheel, tmp_path, monkeypatch):
    call(sys.executable, "-m", "zipfile", "-e", wheel, tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("PANELSCORE_DATA_DIR", str(tmp_path / "data"))
    where = call(sys.executable, "-c", "from panelscore.resources import MODELS; print(MODELS)")
    assert where.startswith(str(tmp_path))

    program = (sys.executable, "-m", "panelscore")
    key, example = call(*program, "keys", "create", "lims"), call(*program, "example", "crc-eml")
    server = Server({}, tmp_path / "log").start()
    try:
        with server.client(key.strip()) as client:
            files = {"file": ("example.csv", example)}
            answer = client.post("/api/v1/models/crc-eml/submissions", files=files)
        with server.client() as client:
            page = client.get("/", follow_redirects=True, headers={"accept": "text/html"})
    finally:
        server.kill()
    assert {result["status"] for result in answer.json()["results"]} == {"scored"}
    assert "Sign in" in page.text
