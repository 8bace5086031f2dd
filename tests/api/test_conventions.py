"""What holds for every route: tokens, problem documents, paging and idempotency keys."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support import eventually, expect, problem

TEST = "id,a\n1,1\n2,2\n"


def test_every_v1_route_needs_a_token(service):
    paths = expect(service.http.get("/openapi.json"))["paths"]
    with httpx.Client(base_url=service.url, trust_env=False) as stranger:
        assert expect(stranger.get("/health")) == {"status": "ok"}
        for path in paths.keys() - {"/health", "/ready"}:
            for method in paths[path]:
                for headers in ({}, {"Authorization": "Bearer wrong"}):
                    response = stranger.request(
                        method, re.sub(r"\{\w+\}", "1", path), headers=headers
                    )
                    assert "token" in problem(response, 401), (method, path)


def test_tokens_are_neither_stored_in_the_clear_nor_logged(service):
    api = service.competition()
    tokens = [expect(api.post("teams", {"name": "a"}, key="team"), 201)["token"] for _ in range(2)]
    assert len(api.listed("teams")) == 1
    kept = b"".join(path.read_bytes() for path in [service.log, *service.data.glob("leadline.db*")])
    assert not [token for token in [service.token, *tokens] if token.encode() in kept]
    assert (service.data / "admin-token").stat().st_mode & 0o777 == 0o600


def test_the_docs_load_nothing_from_other_hosts_and_have_examples(service):
    page = service.http.get("/docs").text
    assert "://" not in page
    for link in re.findall(r'(?:src|href)="([^"]+)"', page):
        assert service.http.get(link).status_code == 200
    document = service.http.get("/openapi.json")
    schemas = document.json()["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/([\w-]+)", document.text)) <= schemas.keys()
    assert "threshold" in schemas["Cap"]["properties"]
    (example,) = schemas["CompetitionCreate"]["examples"]
    expect(service.http.post("/v1/competitions", json=example), 201)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"slug": "a", "metric": "auc", "colour": 1}', 422, "colour"),
        ('{"slug": "../a", "metric": "auc"}', 422, "slug"),
        ('{"slug": "a", "metric": "f9"}', 422, "log_loss"),
        ('{"slug": "a", "metric": "auc", "public_fraction": NaN}', 422, "public_fraction"),
        ('{"slug": "a", "metric": "auc", "target": "\\ud800"}', 422, "target"),
        ('{"slug": "a", "metric": "auc", "target": "ID"}', 422, "different columns"),
        ('{"slug": ', 422, "JSON"),
        ("[" * 100_000, 422, "cannot be read"),
        (" " * (5 << 20), 413, "limit"),
    ],
    ids=range(9),
)
def test_bad_json(service, body, status, words):
    assert words in problem(service.http.post("/v1/competitions", content=body), status)


def test_json_is_read_as_curl_labels_it(service):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    body = '{"slug": "by-curl", "metric": "auc"}'
    assert (
        expect(service.http.post("/v1/competitions", content=body, headers=form), 201)[
            "score_decimals"
        ]
        == 5
    )
    assert "exists" in problem(service.http.post("/v1/competitions", content=body), 409)


def test_unknown_things(service):
    api = service.competition()
    for path in (
        "/v1/competitions/none",
        "/v1/jobs/999999",
        "/v1/jobs/x",
        "/nowhere",
        "blends/1",
        f"submissions/{10**30}",
        "tables/other",
    ):
        problem(api.request("GET", path), 404)
    problem(api.request("PUT", "quota"), 405)
    assert "'sumbit'" in problem(api.submit("x", sumbit="false"), 422)


def test_a_file_may_come_as_multipart(service):
    api = service.competition()
    path = f"/v1/competitions/{api.slug}/tables/test"
    assert expect(service.http.put(path, files={"file": ("t.csv", TEST)}))["rows"] == 2
    assert "`file`" in problem(service.http.put(path, files={"upload": ("t.csv", TEST)}), 422)


@pytest.mark.parametrize("sort", ["id", "-id", "public_score", "-public_score"])
def test_paging_visits_each_item_once_in_order(service, sort):
    api, _ = service.simulated()
    api.run("probes", kind="feature")
    expect(api.score_features({"0": 0.6, "1": 0.4, "2": 0.6, "3": 0.6, "5": 0.5}))
    features, cursor = [], {}
    while True:
        page = api.get("submissions", sort=sort, limit=2, **cursor)
        features += [item["feature"] for item in page["items"]]
        if not page["next_cursor"]:
            break
        cursor = {"cursor": page["next_cursor"]}
    expected = {
        "id": "01234567",
        "-id": "76543210",
        "public_score": "15023467",
        "-public_score": "02351467",
    }
    assert "".join(features) == expected[sort]


def test_bad_paging(service):
    api = service.competition()
    assert "cursor" in problem(api.request("GET", "submissions", cursor="nonsense"), 422)
    assert "1000" in problem(api.request("GET", "submissions", limit=1001), 422)


def test_a_key_makes_a_request_happen_once(service):
    api, _ = service.simulated()
    body = {"kind": "feature", "count": 2}
    with ThreadPoolExecutor(4) as pool:
        jobs = list(
            pool.map(lambda _: expect(api.post("probes", body, key="p", wait=30), 202), range(4))
        )
    assert all(job == jobs[0] for job in jobs)
    assert len(api.listed()) == 2
    assert "different request" in problem(api.post("probes", body | {"count": 3}, key="p"), 422)
    assert expect(api.team("other").post("probes", body, key="p"), 202)["id"] != jobs[0]["id"]

    answers = [expect(api.score_features({"7": 0.6}, key="s"))["recorded"] for _ in range(2)]
    assert answers == [1, 1]
    assert "different request" in problem(api.score_features({"6": 0.6}, key="s"), 422)

    made = {"slug": "keyed", "metric": "auc"}
    assert len({api.post("/v1/competitions", made, key="c").text for _ in range(2)}) == 1


def test_a_refused_request_does_not_use_up_its_key(service):
    api = service.competition()
    problem(api.submit("id,target\n1,1\n2,0\n", key="early"), 409)
    api.upload(test=TEST)
    expect(api.submit("id,target\n1,1\n2,0\n", key="early"), 201)


def start_upload(service, api, size):
    url = httpx.URL(service.url)
    connection = socket.create_connection((url.host, url.port), timeout=10)
    connection.sendall(
        f"PUT /v1/competitions/{api.slug}/tables/test HTTP/1.1\r\nHost: x\r\n"
        f"Authorization: Bearer {service.token}\r\nContent-Length: {size}\r\n\r\n{TEST}".encode()
    )
    return connection


def test_an_oversized_upload_is_refused_before_it_is_sent(service):
    with start_upload(service, service.competition(), 1 << 40) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_dropped_upload_leaves_nothing(service):
    api, scratch = service.competition(), service.data / "scratch"
    with start_upload(service, api, 1000):
        (upload,) = eventually(lambda: list(scratch.glob("*/file")))
    eventually(lambda: not upload.parent.exists())
    assert api.listed("tables") == []
