"""Absurd requests are refused quickly, and generated ones break nothing."""

import gzip
import io
import sys
import time
import zipfile
from pathlib import Path

import httpx
import psutil
import pytest

from tests.processes import parts, run
from tests.support import expect, problem, public_aucs, running_service, solution_of

MEMORY_CAP = 1500 << 20
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capped")
    with running_service(folder, workers=1, job_time_limit_seconds=2) as service:
        api, simulation = service.simulated()
        (process,) = parts(service, "api")
        process.rlimit(psutil.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield api, simulation
        assert process.is_running()
        assert "Traceback" not in service.log.read_text()


def zip_bomb():
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.csv", b"0" * (80 << 20))
    return packed.getvalue()


def endless():
    yield from (b" " * (1 << 20) for _ in range(5000))


ABSURD = {
    "a large JSON body": ("POST", "blends", lambda: b" " * (5 << 20), 413),
    "a body of no stated length": ("POST", "scores", endless, 413),
    "deep lists": ("POST", "blends", lambda: b"[" * 1_000_000, 422),
    "deep objects": ("POST", "models", lambda: b'{"events":' * 900 + b"1" + b"}" * 900, 422),
    "deep scores": ("POST", "scores", lambda: b"[" * 100_000 + b"]" * 100_000, 422),
    "a long number": ("POST", "probes", lambda: b'{"count":' + b"9" * 100_000 + b"}", 422),
    "a zip bomb": ("PUT", "tables/train", zip_bomb, 413),
    "a gzip bomb": ("PUT", "tables/train", lambda: gzip.compress(bytes(10 << 20)) * 2000, 413),
    "too many columns": ("PUT", "tables/train", lambda: b"id,target" + b",a" * 500_000, 413),
    "too many probes": ("POST", "probes", lambda: b'{"kind":"planned","count":1000000}', 422),
    "too many trees": ("POST", "models", lambda: b'{"recipe":"tabular_forest","trees":1e9}', 422),
    "too many folds": ("POST", "models", lambda: b'{"folds":100000}', 422),
    "too large a world": (
        "POST",
        "rehearsals",
        lambda: b'{"world":{"test_rows":5000000,"features":5000}}',
        422,
    ),
}


@pytest.mark.parametrize("name", ABSURD)
def test_an_absurd_request_is_refused_quickly(capped, name):
    (api, _), (method, route, content, status) = capped, ABSURD[name]
    body, started = content(), time.perf_counter()
    if name == "a body of no stated length":
        # The service hangs up on the rest of the body, which may come before its answer is read.
        with httpx.Client(headers=api.service.http.headers, trust_env=False) as http:
            response = http.post(
                f"{api.service.url}/v1/competitions/{api.slug}/{route}", content=body
            )
    else:
        response = api.request(method, route, file=body)
    assert problem(response, status)
    assert time.perf_counter() - started < 8
    assert api.get("tables/train")["version"] == 1


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_mismatch(capped, tmp_path, postgres):
    service, hosted = capped[0].service, not postgres  # Each database takes one of the two kinds.
    api, simulation = service.simulated()
    expect(
        api.put_table("solution", solution_of(simulation))
        if hosted
        else api.score_features(public_aucs(simulation))
    )
    made = api.run("blends", method="raw", train_weight=1)
    known = {
        "path.slug": f'"{api.slug}"',
        "path.submission_id": made["submission"],
        "path.blend_id": made["blend"],
        "path.team_id": api.team("fuzzed").team_id,
        "query.wait": 0,
    }
    (tmp_path / "schemathesis.toml").write_text(
        "[parameters]\n"
        + "".join(f'"{name}" = {value}\n' for name, value in known.items())
        + '[[operations]]\ninclude-method = "DELETE"\n'
        + 'parameters = { "path.slug" = "missing" }\n'
    )
    done = run(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {service.token}", "--checks", CHECKS),
        *("--phases", "examples,fuzzing", "--max-examples", 6, "--seed", 0),
        *("--suppress-health-check", "all", "--generation-database", "none"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stdout
    assert api.listed("jobs")[1:], "no generated request got as far as a job"
