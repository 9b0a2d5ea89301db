"""Put small models into a test's database, and send them samples."""

import numpy as np

from panelscore.audit.actor import SYSTEM
from panelscore.registry import lifecycle
from tests.support.models import NAMES


def install(database, model, active=True):
    with database.write() as connection:
        lifecycle.add(connection, SYSTEM, model)
        if active:
            manifest = model.manifest
            lifecycle.activate(connection, SYSTEM, manifest.name, manifest.version, "For a test")
    return model


def usual_values(count, seed=1, width=6):
    """From the population that `make_model` was trained on."""
    return 100 * np.random.default_rng(seed).lognormal(0, 0.3, (count, width))


def post(client, values, ids=None, name="toy", names=NAMES, params=None, **more):
    rows = np.atleast_2d(values).tolist()
    ids = ids or [f"S{row + 1}" for row in range(len(rows))]
    body = {"analytes": list(names), "sample_ids": ids, "rows": rows, **more}
    return client.post(f"/api/v1/models/{name}/submissions", json=body, params=params)


def send(client, values, ids=None, **options):
    answer = post(client, values, ids, **options)
    assert answer.status_code == 201, answer.text
    return answer.json()
