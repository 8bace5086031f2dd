"""`leadline setup` on the layouts that competitions' downloads have."""

import io
import zipfile
from uuid import uuid4

import polars as pl
import pytest

from app.cli.downloads import opened
from app.cli.setting_up import set_up
from app.errors import InvalidInputError
from leadline import ApiError
from tests.support import real_data
from tests.tasks import QUICK


def table(header, row, rows):
    return "\n".join([header, *(row(at) for at in rows)]) + "\n"


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


TRAIN_ROWS, TEST_ROWS = range(60), range(60, 72)
TRAIN = table("id,x,y", lambda at: f"{at},{at % 2 + at % 7 / 100},{at % 2}", TRAIN_ROWS)
TEST = table("id,x", lambda at: f"{at},{at % 2 + at % 7 / 100}", TEST_ROWS)
SAMPLE = table("id,y", lambda at: f"{at},0", TEST_ROWS)
FEATURES = table("id,x", lambda at: f"{at},{at % 2 + at % 7 / 100}", TRAIN_ROWS)
LABELS = table("id,y", lambda at: f"{at},{at % 2}", reversed(TRAIN_ROWS))
CLASSES = table(
    "id,x,note,Status", lambda at: f"{at},{at % 3},n{at},{['C', 'CL', 'D'][at % 3]}", TRAIN_ROWS
)
USUAL = {"train.csv": TRAIN, "test.csv": TEST, "sample_submission.csv": SAMPLE}

LAYOUTS = {
    "no id in test": (
        "accuracy",
        (None, "label"),
        {
            "train.csv": table("label,p0,p1", lambda at: f"{at % 3},{at % 3},{at}", TRAIN_ROWS),
            "test.csv": table("p0,p1", lambda at: f"{at % 3},{at}", TEST_ROWS),
            "sample_submission.csv": table("ImageId,Label", lambda at: f"{at},0", range(1, 13)),
        },
    ),
    "a key of two columns": (
        "rmsle",
        (["shop", "day"], "sold"),
        {
            "train.csv": table("shop,day,sold", lambda at: f"{at % 2},{at // 2},{at}", TRAIN_ROWS),
            "test.csv": table("shop,day", lambda at: f"{at % 2},{at // 2}", TEST_ROWS),
            "sample_submission.csv": table(
                "shop,day,sold", lambda at: f"{at % 2},{at // 2},0", reversed(TEST_ROWS)
            ),
        },
    ),
    "an id that is made of the test table's columns": (
        "mae",
        (None, "y"),
        {
            "train.csv": table("id,x,y", lambda at: f"p{at},{at % 2},{at % 2}", TRAIN_ROWS),
            "test.csv": table("id,x", lambda at: f"p{at},{at % 2}", TEST_ROWS),
            "sampleSubmission.csv": table("Key,y", lambda at: f"p{at} x {at % 2},0", TEST_ROWS),
        },
    ),
    "class columns with a prefix": (
        "log_loss",
        ("id", "Status"),
        USUAL
        | {
            "train.csv": CLASSES,
            "sample_submission.csv": table(
                "id,Status_C,Status_CL,Status_D", lambda at: f"{at},0.6,0.1,0.3", TEST_ROWS
            ),
        },
    ),
    "class columns alone": (
        "log_loss",
        ("id", "Status"),
        USUAL
        | {
            "train.csv": CLASSES,
            "sample_submission.csv": table("id,D,C,CL", lambda at: f"{at},0,1,0", TEST_ROWS),
        },
    ),
    "a label beside a probability": (
        "auc",
        ("id", "y"),
        USUAL
        | {"sample_submission.csv": table("id,y,probability", lambda at: f"{at},0,0.5", TEST_ROWS)},
    ),
    "labels apart": (
        "f1",
        ("id", "y"),
        {
            "training_set_features.csv": FEATURES,
            "training_set_labels.csv": LABELS,
            "test_set_features.csv": TEST,
            "submission_format.csv": SAMPLE,
        },
    ),
    "versions in zips": (
        "gini",
        ("id", "y"),
        {
            "train_v2.csv.zip": zipped(**{"train_v2.csv": TRAIN}),
            "test_v2.csv.zip": zipped(**{"test_v2.csv": TEST}),
            "sample_submission_v2.csv.zip": zipped(**{"sample_submission_v2.csv": SAMPLE}),
        },
    ),
    "a column for each class in train": (
        "log_loss",
        ("id", "target"),
        USUAL
        | {
            "train.csv": table(
                "id,x,a,b,tie",
                lambda at: f"{at},{at % 3},{['1,0,0', '0,1,0', '0,0,1'][at % 3]}",
                TRAIN_ROWS,
            ),
            "sample_submission.csv": table("id,a,b,tie", lambda at: f"{at},0.3,0.3,0.4", TEST_ROWS),
        },
    ),
    "labels named before their part": (
        "mae",
        ("id", "y"),
        {
            "dengue_features_train.csv": FEATURES,
            "dengue_labels_train.csv": LABELS,
            "dengue_features_test.csv": TEST,
            "submission_format.csv": SAMPLE,
        },
    ),
    "several targets": (
        "rmse",
        ("id", ["b", "a"]),
        USUAL
        | {
            "train.csv": table("id,x,a,b", lambda at: f"{at},{at},{at},{-at}", TRAIN_ROWS),
            "sample_submission.csv": table("id,b,a", lambda at: f"{at},0,0", TEST_ROWS),
        },
    ),
    "the sample's own names": (
        "auc",
        ("id", "y"),
        USUAL
        | {"sample_submission.csv": table("Row,Y", lambda at: f"{at},0", reversed(TEST_ROWS))},
    ),
    "an empty target in test": (
        "auc",
        ("id", "y"),
        USUAL
        | {
            "test.csv": table("id,x,y", lambda at: f"{at},{at % 2},NA", TEST_ROWS),
            "sample_submission.csv": table("id,Probability", lambda at: f"{at},0", TEST_ROWS),
        },
    ),
    "side tables in a folder below": (
        "auc",
        ("id", "y"),
        {
            "input/train_transaction.csv": TRAIN,
            "input/train_identity.csv": FEATURES,
            "input/test_transaction.csv": TEST,
            "input/test_identity.csv": TEST,
            "input/sample_submission.csv": SAMPLE,
        },
    ),
}


@pytest.fixture
def downloads(tmp_path):
    def write(files):
        folder = tmp_path / f"downloads-{uuid4().hex[:6]}"
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder

    return write


def make(client, folder, metric, tables=None, **rules):
    with opened(folder, tables or {}) as found:
        sample = found.tables.get("sample_submission")
        competition = set_up(client, found, {"metric": metric, **rules}, {})
        return competition, sample and sample.read_bytes()


def as_text(content):
    if zipfile.is_zipfile(packed := io.BytesIO(content)):
        with zipfile.ZipFile(packed) as archive:
            content = archive.read(archive.namelist()[0])
    return pl.read_csv(content, infer_schema=False)


def trained_like(competition, sample, tmp_path, ids):
    model = competition.train(recipe="boosting", folds=2, **QUICK["boosting"])
    file = as_text(competition.save(model["submission"], tmp_path / "out.csv").read_bytes())
    assert file.columns == as_text(sample).columns
    assert file[:, :ids].equals(as_text(sample)[:, :ids])
    return file


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_set_up_and_trained_in_the_samples_shape(client, downloads, tmp_path, layout):
    metric, roles, files = LAYOUTS[layout]
    competition, sample = make(client, downloads(files), metric)
    rules = competition.rules()
    assert (rules["id_column"], rules["target"]) == roles
    file = trained_like(competition, sample, tmp_path, 2 if isinstance(roles[0], list) else 1)
    if roles == ("id", "y"):  # Odd ids are the positive class, so each row must have kept its id.
        is_odd, predicted = file[:, 0].cast(int) % 2 == 1, file[:, -1].cast(float)
        assert predicted.filter(is_odd).min() > predicted.filter(~is_odd).max()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "metric", "id_column", "target"),
    [
        ("amazon-employee-access-challenge", "auc", "id", "ACTION"),
        ("bike-sharing-demand", "rmsle", "datetime", "count"),
        ("house-prices-advanced-regression-techniques", "rmsle", "Id", "SalePrice"),
        ("nlp-getting-started", "f1", "id", "target"),
        ("playground-series-s3e26", "log_loss", "id", "Status"),
        ("playground-series-s3e5", "quadratic_kappa", "Id", "quality"),
        (
            "playground-series-s4e3",
            "auc",
            "id",
            ["Pastry", "Z_Scratch", "K_Scatch", "Stains", "Dirtiness", "Bumps", "Other_Faults"],
        ),
        ("titanic", "accuracy", "PassengerId", "Survived"),
    ],
)
def test_kaggles_own_downloads(client, tmp_path, name, metric, id_column, target):
    competition, sample = make(client, real_data(f"kaggle/{name}"), metric)
    rules = competition.rules()
    assert (rules["slug"], rules["id_column"], rules["target"]) == (name, id_column, target)
    trained_like(competition, sample, tmp_path, 1)


@pytest.mark.parametrize("packed", [False, True])
def test_each_file_that_is_passed_over_is_named(client, downloads, capsys, packed):
    others = {"notes.md": "", "stores.csv": TEST, "test_labels.csv": SAMPLE, "labels.csv": LABELS}
    files = USUAL | others
    make(client, downloads({"archive.zip": zipped(**files)} if packed else files), "auc")
    lines = capsys.readouterr().err.splitlines()
    assert {line for line in lines if "Passing" in line} == {f"Passing over {n}" for n in others}


def test_the_advice_on_unclear_names_works(client, downloads):
    folder = downloads({"train_a.csv": TRAIN, "train_b.csv": TRAIN, "unseen.csv": TEST})
    with pytest.raises(InvalidInputError, match="--table train=FILE"):
        make(client, folder, "auc")
    with pytest.raises(InvalidInputError, match="--table test=FILE"):
        make(client, folder, "auc", {"train": "train_b.csv"})
    competition, _ = make(client, folder, "auc", {"train": "train_b.csv", "test": "unseen.csv"})
    assert {each["name"] for each in competition.tables()} == {"train", "test"}


def test_a_sample_with_other_ids_is_refused(client, downloads):
    files = USUAL | {"sample_submission.csv": table("Row,y", lambda at: f"{at},0", range(12))}
    with pytest.raises(ApiError, match="test table"):
        make(client, downloads(files), "auc")


def test_ids_that_join_columns_find_their_rows_in_any_order(client, downloads, tmp_path):
    files = {
        "train.csv": table("day,shop,y", lambda at: f"{at // 2},{at % 2},{at % 2}", TRAIN_ROWS),
        "test.csv": table("day,shop", lambda at: f"{at // 2},{at % 2}", TEST_ROWS),
        "sample_submission.csv": table(
            "Id,y", lambda at: f"{at % 2}_{at // 2},0", reversed(TEST_ROWS)
        ),
    }
    competition, sample = make(client, downloads(files), "accuracy")
    file = trained_like(competition, sample, tmp_path, 1)
    assert file["y"].to_list() == file["Id"].str.head(1).to_list()
    assert competition.validate(file.reverse())["duplicate_of"]


def test_training_rows_without_a_usable_target_are_left_out_and_counted(client, downloads, capsys):
    train = table(
        "id,x,y", lambda at: f"{at},{at},{['0', '', 'NA', at + 1][min(at % 6, 3)]}", TRAIN_ROWS
    )
    competition, _ = make(client, downloads(USUAL | {"train.csv": train}), "rmspe")
    assert "Left out 30 rows" in capsys.readouterr().err
    assert competition.train("boosting", folds=2, **QUICK["boosting"])["validated_rows"] == 30
    with pytest.raises(ApiError, match="Line 3"):
        competition.upload_table("train", train.encode())
