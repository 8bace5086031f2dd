import compileall

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support", "tests.faults")

from app.jobs.libraries import THREAD_POOLS  # noqa: E402
from leadline import Client  # noqa: E402
from tests import support  # noqa: E402
from tests.servers import running_postgres  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--servers",
        action="store_true",
        help="Put every service on PostgreSQL, and run the tests that need other programs.",
    )


def pytest_configure():
    # The tests start many processes, and PYTHONDONTWRITEBYTECODE would have each compile anew.
    for package in ("app", "client"):
        compileall.compile_dir(support.ROOT / package, quiet=1)


def pytest_runtest_setup(item):
    if item.get_closest_marker("servers") and not item.config.getoption("servers"):
        pytest.skip("it needs PostgreSQL, SeaweedFS or Compose: pass --servers")
    if item.get_closest_marker("embedded") and item.config.getoption("servers"):
        pytest.skip("it is about SQLite alone")


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    """As in a job. More would spin against the other tests' processes."""
    with THREAD_POOLS.limit(limits={"blas": 1, "openmp": 1}):
        yield


@pytest.fixture(scope="session", autouse=True)
def postgres(request):
    if not request.config.getoption("servers"):
        yield None
        return
    with running_postgres() as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(support, "POSTGRES", server)
        yield server


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """`leadline serve` with default options. Each test makes its own competitions in it."""
    with support.running_service(tmp_path_factory.mktemp("service")) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture
def client(service):
    with Client(service.url, service.token) as connected:
        yield connected
