"""Swapping versions on a real server."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.databases import on_both_databases
from tests.support.lab_models import install, send, usual_values
from tests.support.models import make_model

WEIGHTS = {"1": [1.0] + [0.1] * 5, "2": [-1.0] + [0.3] * 5}
SWAPS, SENDERS = 10, 3


@on_both_databases
def test_swapping_under_load_drops_nothing_and_never_mixes_versions(
    database, start_server, new_key
):
    for version in "21":
        install(database, make_model(version=version, weights=WEIGHTS[version]))
    server, key = start_server(workers=2), new_key("submit", "read", "models")
    values, finished = usual_values(5), threading.Event()

    def keep_sending(sender):
        with server.client(key) as client:
            # A new connection for each request, so that both workers get some.
            client.headers["connection"] = "close"
            turns = itertools.takewhile(lambda _: not finished.is_set(), range(10_000))
            return [send(client, values, [f"{sender}-{k}" for k in range(5)]) for _ in turns]

    with ThreadPoolExecutor(SENDERS) as pool, server.client(key) as client:
        client.headers["connection"] = "close"
        senders = [pool.submit(keep_sending, sender) for sender in range(SENDERS)]
        try:
            for version in "21" * (SWAPS // 2):
                address = f"/api/v1/models/toy/versions/{version}/activate"
                assert client.post(address, json={"reason": "Swap"}).status_code == 200
                assert {send(client, values)["model"]["version"] for _ in range(3)} == {version}
        finally:
            finished.set()
        sent = [submission for sender in senders for submission in sender.result()]

        assert {submission["model"]["version"] for submission in sent} == {"1", "2"}
        for submission in sent:
            expected = np.log(values / 100) / 0.3 @ WEIGHTS[submission["model"]["version"]]
            assert [each["score"] for each in submission["results"]] == pytest.approx(expected)
            assert client.get(f"/api/v1/submissions/{submission['id']}/recomputation").json()[
                "same"
            ]


def test_an_admin_adds_compares_activates_and_rolls_back_in_the_browser(
    database, server, open_page, new_key, tmp_path
):
    install(database, make_model())
    make_model(version="2", weights=WEIGHTS["2"]).save(tmp_path / "two.zip")
    values, page = usual_values(20), open_page("admin")
    calls = [np.log(values / 100) @ weights >= 0 for weights in WEIGHTS.values()]
    with server.client(new_key()) as lims:
        send(lims, values)
        page.goto("/models")
        page.get_by_label("Bundle").set_input_files(tmp_path / "two.zip")
        page.get_by_label("Reason").fill("Retrained")
        page.get_by_role("button", name="Add").click()
        expect(page.get_by_role("status")).to_contain_text("not active yet")

        page.get_by_role("button", name="Compare and activate").click()
        changed = page.get_by_role("region", name="Changed calls").locator("tbody tr")
        expect(changed).to_have_count(int((calls[0] != calls[1]).sum()))
        expect(page.get_by_role("img", name="20 samples that both score")).to_be_visible()
        expect(page.get_by_text("Not validated in this lab")).to_be_visible()
        page.get_by_label("Reason", exact=True).fill("Better on our samples")
        page.get_by_role("button", name="Activate version 2").click()
        expect(page.get_by_role("status")).to_have_text("Version 2 is active.")
        assert send(lims, values)["model"]["version"] == "2"

        page.get_by_role("button", name="Compare and roll back").click()
        page.get_by_label("Reason", exact=True).fill("Too many changes")
        page.get_by_role("button", name="Roll back to version 1").click()
        expect(page.get_by_role("row", name="Model rolled back")).to_contain_text(
            "Too many changes"
        )
        assert send(lims, values)["model"]["version"] == "1"

    page.goto("/models/crc-eml")
    page.get_by_label("Prevalence").fill("0.1")
    expect(page.locator("#predictive-values")).to_contain_text("100 of 100,000")
    page.get_by_role("link", name="Threshold").click()
    page.wait_for_load_state()
    page.get_by_role("slider").press("Home")
    expect(page.locator(".stat", has_text="Sensitivity")).to_contain_text("100.0%")
    page.get_by_label("Reason").fill("Miss no case")
    page.get_by_role("button", name="Save for new results").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    expect(page.locator(".stat", has_text="Sensitivity")).to_contain_text("100.0%")
