import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support import running_service  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """`leadline serve` with default options. Each test makes its own competitions in it."""
    with running_service(tmp_path_factory.mktemp("service")) as running:
        yield running
        assert "Traceback" not in running.log.read_text()
