import pytest

from panelscore.training.recipe_file import from_toml
from panelscore.training.train import train
from tests.studies.bench import SCREENING, ended, start, upload, worker
from tests.support.cohorts import as_panel, simulate


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    no_pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=2, scheduler_kwargs=no_pages, **loopback
    ) as running:
        yield running


def test_a_two_worker_cluster_gives_the_same_bundle(cluster, technician, database, environment):
    number = start(technician, upload(technician), SCREENING | {"permutations": "4"})
    with worker(environment, PANELSCORE_DASK_SCHEDULER=cluster.scheduler_address):
        done = ended(database, number)
    assert done.state == "done", done.message

    alone, _ = train(as_panel(simulate()), from_toml(done.recipe.encode()))
    assert done.bundle_sha256 == alone.sha256
    with cluster.get_client() as client:
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(counts) == 2
    assert min(counts.values()) > 0
