"""Things that tests find on the machine. Where one is absent they skip, but never in CI."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def shared_data(name):
    """A public data file, such as 'cohorts/crc_serum.csv', from the folder beside the checkout."""
    path = CHECKOUT.parent / "shared" / "data" / name
    require(path.exists(), f"../shared/data/{name}")
    return path
