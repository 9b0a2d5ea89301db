import pytest

from panelscore.panels.analytes import Analyte
from panelscore.registry import current
from tests.lims.messages import MASSES, send_fhir, send_hl7
from tests.lims.receivers import MllpReceiver, WebhookReceiver
from tests.support.lab_models import install
from tests.support.models import make_model


@pytest.fixture
def toy(database):
    """In µmol/L, with molar masses. Alanine has its LOINC code."""
    codes = {"Alanine": ("20636-7",)}
    analytes = [
        Analyte(name=name, unit="µmol/L", molar_mass=mass, database_ids=codes.get(name, ()))
        for name, mass in MASSES.items()
    ]
    return install(database, make_model(analytes=analytes))


@pytest.fixture(params=[send_fhir, send_hl7])
def send(request, lims, toy):
    return lambda *samples, **options: request.param(lims, *samples, **options)


@pytest.fixture
def checker(with_key):
    return with_key("read", "review", name="checker")


@pytest.fixture
def webhook_receiver():
    with WebhookReceiver() as receiver:
        yield receiver


@pytest.fixture
def mllp_receiver():
    with MllpReceiver() as receiver:
        yield receiver


@pytest.fixture
def lasso_areas(lims, database):
    with database.read() as connection:
        manifest = current.current(connection, "crc-lasso").model.manifest
    medians = zip(manifest.analytes, manifest.reference.median.tolist(), strict=True)
    return {analyte.name: median for analyte, median in medians if analyte.is_measured}
