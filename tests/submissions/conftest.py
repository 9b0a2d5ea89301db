import pytest

from tests.submissions.lab import deploy
from tests.support.models import make_model


@pytest.fixture
def toy(database):
    return deploy(database, make_model())


@pytest.fixture
def checker(with_key):
    """A key that reviews, and is not the one that submits."""
    return with_key("read", "review", name="checker")
