"""The server seldom collects cycles, so none may hold the samples that a LIMS sends."""

import gc

import pytest

from panelscore.panels.panel import Panel
from tests.submissions.lab import HIGH, LOW, SUBMIT, body, pools, table, upload

PLATE = {f"S{number}": HIGH if number % 2 else LOW for number in range(20)}
POOLED = PLATE | pools(100, 101, 99)
SHIFTED = {name: [1000 * row[0], *row[1:]] for name, row in PLATE.items()}


@pytest.mark.parametrize(
    ("samples", "status"),
    [(PLATE, 201), (POOLED, 201), (SHIFTED, 422)],
    ids=["plain", "pooled", "refused"],
)
def test_no_panel_waits_for_the_garbage_collector(toy, lims, samples, status):
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        for headers in ({}, {"idempotency-key": "one"}):
            sent = lims.post(SUBMIT, json=body(samples, batch_id="B1"), headers=headers)
            assert sent.status_code == status
        assert upload(lims, table(samples)).status_code == status
        gc.collect()
        assert sum(isinstance(each, Panel) for each in gc.garbage) == 0
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
