"""Classes and their spellings, across a competition's tables and on the way out."""

import math

import numpy as np
import pytest

from tests.support import expect, problem


@pytest.mark.parametrize(
    ("in_train", "in_sample", "written"),
    [
        (["True", "False"], "False", ["True", "False"]),
        (["TRUE", "FALSE"], None, ["TRUE", "FALSE"]),
        (["1", "0"], "No", ["Yes", "No"]),
        (["True", "False"], "0", ["1", "0"]),
        (["1.0", "-1.0"], "0", ["1", "-1"]),
        (["Yes", "No", "Maybe"], "Maybe", ["Yes", "No"]),
    ],
)
def test_labels_go_out_as_the_sample_spells_them(service, in_train, in_sample, written):
    api = service.competition("accuracy")
    api.upload(train={"target": in_train}, test="id\n1\n2\n")
    if in_sample:
        api.upload(sample_submission={"id": [1, 2], "target": [in_sample] * 2})
    stored = expect(api.submit({"id": [1, 2], "target": in_train[:2]}), 201)
    assert api.content(stored["id"]).decode() == "id,target\n1,{}\n2,{}\n".format(*written)


def test_two_classes_may_each_have_a_column_without_a_sample(service):
    api = service.competition("log_loss", public_fraction=1, positive_class="dog")
    api.upload(test="id\n1\n2\n", solution="id,target\n1,dog\n2,cat\n")
    both = expect(api.submit("id,dog,cat\n1,4,1\n2,0.2,0.8\n"), 201)
    assert both["exact_scores"]["public"] == pytest.approx(-math.log(0.8))
    assert expect(api.submit("id,target\n1,0.8\n2,0.2\n"), 201)["duplicate_of"] == both["id"]
    assert "sums to zero" in problem(api.submit("id,dog,cat\n1,0,0\n2,0,1\n"), 422)


@pytest.mark.parametrize(
    "first", [{"train": "target\na\nb\nc\n"}, {"sample_submission": "id,a,b,c\n1,1,1,1\n2,1,1,1\n"}]
)
def test_a_solution_may_have_only_two_of_the_classes(service, first):
    api = service.competition("log_loss", public_fraction=1)
    api.upload(**first, test="id\n1\n2\n", solution="id,target\n1,a\n2,b\n")
    scored = expect(api.submit("id,c,b,a\n1,0.2,0.3,0.5\n2,0.1,0.6,0.3\n"), 201)
    assert scored["exact_scores"]["public"] == pytest.approx(-math.log(0.5 * 0.6) / 2)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("in_train", "in_solution"),
    [
        (["<=50K", ">50K"], ["<=50K.", ">50K."]),
        (["Cat", "dog"], ["cat", "dog"]),
        (["a", "b"], [0, 1]),
    ],
)
def test_a_solution_must_spell_the_classes_as_train_does(service, in_train, in_solution, order):
    api = service.competition("accuracy", public_fraction=1)
    tables = [("train", {"target": in_train}), ("solution", {"id": [1, 2], "target": in_solution})]
    first, second = tables[::order]
    expect(api.put_table(*first))
    assert repr(str(in_solution[0])) in problem(api.put_table(*second), 422)
    expect(api.put_table(*second, confirm=True))


def test_a_solution_must_spell_each_class_in_one_way(service):
    solution = {
        "id": [1, 2, 3],
        "target": ["cat", "dog", "Cat"],
        "Usage": ["Public"] * 2 + ["Private"],
    }
    assert "'Cat'" in problem(service.competition("accuracy").put_table("solution", solution), 422)


def test_the_sample_does_not_replace_the_solution_by_a_slip(service):
    api, ids = service.competition("rmse", public_fraction=0.5), range(20)
    api.upload(solution={"id": ids, "target": ids})
    sample = {"id": ids, "target": [0] * 20}
    assert "same target" in problem(api.put_table("solution", sample), 422)
    expect(api.put_table("solution", sample, confirm=True))


def test_a_very_long_guess_is_no_label(service):
    api = service.competition("accuracy", public_fraction=1)
    api.upload(test="id\n1\n2\n", solution="id,target\n1,dog\n2,cat\n")
    assert expect(api.submit("id,target\n1,dog\n2,emu\n"), 201)["public_score"] == 0.5
    problem(api.submit(f"id,target\n1,dog\n2,{'emu' * 100}\n"), 422)


@pytest.mark.parametrize("target", ["weight", "usage"])
def test_a_target_may_be_named_like_a_solutions_other_columns(service, target):
    api = service.competition("mae", target=target)
    api.upload(
        test="id\n1\n2\n",
        sample_submission=f"id,{target}\n1,0\n2,0\n",
        solution=f"id,{target},Usage\n1,70,Public\n2,80,Private\n",
    )
    scored = expect(api.submit(f"id,{target}\n1,71\n2,83\n"), 201)
    assert (scored["public_score"], scored["private_score"]) == (1, 3)


def test_constant_probes_of_many_classes_take_little_room(service):
    api, ids = service.competition("log_loss"), np.arange(2000)
    api.upload(train={"target": [f"c{at}" for at in range(100)]}, test={"id": ids})
    before, probes = service.files(), api.run("probes", kind="constant")["submissions"]
    assert len(probes) == 99
    assert (
        sum(path.stat().st_size for path in service.files() - before if "files" in path.parts) < 3e6
    )
    assert api.frame(probes[0]).shape == (2000, 101)


def test_a_stored_file_never_changes(service):
    api = service.competition("log_loss")
    api.upload(test="id\n1\n", sample_submission="id,a,b,c\n1,1,1,1\n")
    first = expect(api.submit("id,a,b,c\n1,0.0,0.3,0.7\n"), 201)["id"]
    api.upload(sample_submission="c,b,id,a\n1,1,1,1\n")
    second = expect(api.submit("id,a,b,c\n1,-0.0,0.3,0.7\n"), 201)
    assert second["duplicate_of"] == first
    assert api.content(first) == b"id,a,b,c\n1,0.0,0.3,0.7\n"
    assert api.content(second["id"]) == b"c,b,id,a\n0.7,0.3,1,0.0\n"


def test_a_spreadsheets_error_is_no_class(service):
    refused = service.competition("accuracy").put_table("train", "target\ncat\ndog\n#DIV/0!\n")
    assert "Line 4" in problem(refused, 422)


@pytest.mark.parametrize(
    ("target", "classes"), [("y", ["cancelled", "probable"]), ("spam", ["ham", "spam"])]
)
def test_two_class_columns_are_not_a_label_beside_a_probability(service, target, classes):
    api = service.competition(
        "log_loss", target=target, positive_class=classes[1], public_fraction=1
    )
    rows = {"id": [1, 2]}
    api.upload(
        test=rows,
        solution=rows | {target: classes},
        sample_submission=rows | {classes[0]: [1, 1], classes[1]: [0, 0]},
    )
    entry = expect(api.submit(rows | {classes[0]: [0.8, 0.2], classes[1]: [0.2, 0.8]}), 201)
    assert entry["exact_scores"]["public"] == pytest.approx(-math.log(0.8))


def test_ranked_labels_keep_their_spelling(service):
    api, file = service.competition("map_at_k"), "id,target\n1,Yes No Maybe\n2,Maybe No\n"
    api.upload(train={"target": ["Yes", "No", "Maybe"]}, test="id\n1\n2\n")
    assert api.content(expect(api.submit(file), 201)["id"]).decode() == file


def test_a_class_whose_name_ends_in_id_is_no_id(service):
    api, file = (
        service.competition("log_loss", id_column=None),
        "paid,late,lost\n0.3,0.3,0.4\n0.3,0.3,0.4\n",
    )
    api.upload(
        train={"x": [1, 2, 3], "target": ["paid", "late", "lost"]},
        test="x\n1\n2\n",
        sample_submission=file,
    )
    assert api.content(expect(api.submit(file), 201)["id"]).decode() == file


def test_a_printed_list_is_refused_and_another_unknown_label_is_pointed_out(service):
    api = service.competition("map_at_k", public_fraction=1)
    api.upload(test="id\n1\n2\n", solution="id,target\n1,F\n2,M\n")
    for cell in ("F,M", "F, M", "['F', 'M']"):
        assert "spaces between" in problem(api.submit({"id": [1, 2], "target": [cell] * 2}), 422)
    checked = expect(api.post("submissions/validate", file="id,target\n1,F X\n2,M\n"))
    assert "scored as wrong" in checked["warnings"][0]
