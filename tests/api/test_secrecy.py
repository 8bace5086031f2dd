"""Until the close, nothing that a team can ask for depends on what it may not see.

A team tours every route in the OpenAPI document, with every choice of every option. The host then
swaps the solution for one that differs in the private targets, in the hidden digits of the public
scores, and in which rows are public. The team's tour must read exactly the same.
"""

import itertools
import re
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.support import as_csv, expect

ROWS = 600
IDS = np.arange(ROWS)
# Rows come in twins that every file predicts alike, and one twin of each pair is public.
TWIN = IDS // 2
RANDOM = np.random.default_rng(5)
LABELS = RANDOM.integers(2, size=ROWS // 2)[TWIN]
FEATURES = {name: (LABELS + RANDOM.normal(0, 2, ROWS // 2)[TWIN]).round(3) for name in "abc"}
FILES = [{"id": IDS, "target": FEATURES["a"] + weight * FEATURES["b"]} for weight in (0.3, 1, -2)]
BODIES = {
    "make_probes": {"kind": "feature", "features": ["a"]},
    "make_blend": {"method": "raw"},
    "train_model": {"recipe": "bayes_linear", "repeats": 1, "folds": 2},
    "rehearse": {"against": "solution", "probes": 1},
    "choose_finals": {"submissions": []},
}
# Tokens, times and ids differ from run to run. Scores have a point, so they are kept.
INCIDENTAL = re.compile(r"ll[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+Z|(?<![.\d])\d+(?!\.?\d)")


def solution(*, second):
    public = second == IDS % 2
    target = np.where(public, LABELS, np.random.default_rng(int(second)).integers(2, size=ROWS))
    if second:
        target[np.flatnonzero(public)[4]] ^= 1
    return {"id": IDS, "target": target, "Usage": np.where(public, "Public", "Private")}


def choices(schema):
    options = [schema, *schema.get("anyOf", [])]
    flags = [True, False] if any(option.get("type") == "boolean" for option in options) else []
    return flags or [value for option in options for value in option.get("enum", [])]


def requests(document, ids):
    """Each operation with each value of each path parameter, and each choice of each option."""
    for template, operations in document["paths"].items():
        for method, operation in operations.items():
            parameters = operation.get("parameters", [])
            in_path = {
                each["name"]: choices(each["schema"]) or ids[each["name"]]
                for each in parameters
                if each["in"] == "path"
            }
            queries = [
                {each["name"]: value}
                for each in parameters
                if each["in"] == "query"
                for value in choices(each["schema"])
            ]
            for values, query in itertools.product(
                itertools.product(*in_path.values()), [{}, *queries]
            ):
                yield (
                    method.upper(),
                    template.format(**dict(zip(in_path, values, strict=True))),
                    operation,
                    query,
                )


class Scene:
    def __init__(self, service, ladder):
        self.admin = admin = service.competition(score_decimals=1, team_jobs=True, ladder=ladder)
        admin.upload(
            train={"id": IDS + ROWS, "target": LABELS, **FEATURES},
            test={"id": IDS, **FEATURES},
            solution=solution(second=False),
        )
        self.team = team = admin.team("us")
        rival = admin.team("them")
        entries = [expect(each.submit(file), 201)["id"] for file in FILES for each in (team, rival)]
        probes = team.run("probes", kind="feature")["submissions"]
        blend = team.run("blends", method="raw", train_weight=1)
        expect(team.post(f"submissions/{probes[0]}/submit"))
        model = team.run("models", **BODIES["train_model"])
        new_rows = {"id": IDS, **FEATURES}
        job = expect(team.post(f"models/{model['model']}/predictions", file=new_rows, wait=30), 202)
        self.document = expect(service.http.get("/openapi.json"))
        self.ids = {
            "slug": [admin.slug],
            "submission_id": [*entries[:2], probes[0], blend["submission"]],
            "blend_id": [blend["blend"]],
            "model_id": [model["model"]],
            "output_id": [job["result"]["file"].split("/")[-2]],
            "job_id": [job["id"] for job in team.listed("jobs")],
            "team_id": [team.team_id],
            "token_id": [1],
            "member_id": [10**9],
            "row_id": [10**9],
            "import_id": [10**9],
        }

    def tour(self, *, writing):
        seen = {}
        for method, path, operation, query in requests(self.document, self.ids):
            if (method != "GET") == writing:
                is_file = "multipart/form-data" in operation.get("requestBody", {}).get(
                    "content", {}
                )
                body = BODIES.get(operation["operationId"], {})
                options = {"file": as_csv(FILES[1])} if is_file else {"body": body}
                response = self.team.request(method, path, **options, **query, wait=30)
                assert response.status_code < 500
                text = response.content.decode(errors="replace")
                seen[method, path, str(query)] = response.status_code, text
        return seen


@pytest.mark.parametrize("ladder", [None, {"step": 0.3}])
def test_reading_tells_nothing_until_the_close(service, ladder):
    scene = Scene(service, ladder)
    before, exact = (
        scene.tour(writing=False),
        [each["exact_scores"] for each in scene.admin.listed(scored=True)],
    )
    scene.admin.upload(solution=solution(second=True))
    for old, new in zip(exact, scene.admin.listed(scored=True), strict=True):
        assert all(new["exact_scores"][board] != score for board, score in old.items())
    assert scene.tour(writing=False) == before
    assert scene.team.get()["seed"] is None

    expect(
        scene.admin.request("PATCH", "", {"deadline": datetime.now(UTC).isoformat()}, confirm=True)
    )
    assert str(scene.admin.listed()[0]["exact_scores"]["private"]) in str(scene.tour(writing=False))


def test_writing_tells_nothing(service):
    def answers(*, second):
        scene = Scene(service, None)
        scene.admin.upload(solution=solution(second=second))
        return [
            (status, INCIDENTAL.sub("", text.replace(scene.admin.slug, "")))
            for status, text in scene.tour(writing=True).values()
        ]

    first = answers(second=False)
    assert {200, 201, 202, 204, 403} <= {status for status, _ in first}
    assert answers(second=True) == first
