"""Features of tables and of text."""

from collections import Counter
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import mutual_info_score

from app.methods.features.categories import Levels, value_groups
from app.methods.features.encoding import Encoders
from app.methods.features.survey import is_prose, survey
from app.methods.features.target_means import Outcomes, TargetMeans
from app.methods.features.text.documents import INDICATORS, Reader, TfIdf, likelihood_ratios
from app.methods.features.text.words import Pairs, Vocabulary, letter_counts
from app.methods.features.views import indicator_view
from app.methods.scoring.registry import METRICS
from app.methods.task import Task
from app.methods.validation.rows import Rows

BINARY = Task(METRICS["auc"](), 2)


@pytest.fixture
def grants():
    random = np.random.default_rng(0)
    roles = [random.choice(["chief", "student", None], 2000).tolist() for _ in range(3)]
    return pl.DataFrame(
        {
            "Start": [datetime.fromisoformat(f"2024-{at % 12 + 1:02}-15") for at in range(2000)],
            "Field": random.choice([210_101.0, 270_303, 321_021, 380_107], 2000),
            "Age": pl.Series(
                np.where(np.arange(2000) % 4, random.integers(20, 70, 2000), np.nan)
            ).fill_nan(None),
            "Same": [1.0] * 1997 + [2.0] * 3,
            "Blank": [None] * 1998 + ["x", "y"],
            **{f"Role.{at + 1}": each for at, each in enumerate(roles)},
            **{f"Papers.{at}": random.poisson(2, 2000) * 1.0 for at in (1, 2, 3)},
        }
    )


def test_the_survey_finds_codes_families_and_useless_columns(grants):
    assert survey(grants, [], []).report() == {
        "skipped": {"Same": "nearly constant", "Blank": "nearly empty"},
        "codes": ["Field"],
        "families": {
            name + ".*": [f"{name}.{at}" for at in (1, 2, 3)] for name in ("Role", "Papers")
        },
    }


def test_the_indicator_view(grants):
    encoders, matrix = Encoders.learn(indicator_view(grants, survey(grants, [], [])), grants)
    columns = dict(zip(encoders.names, matrix.T, strict=True))
    month, gaps = np.arange(2000) % 12 + 1, grants["Age"].is_null().to_numpy()
    expected = {
        "Start month=2": month == 2,
        "Start quarter=4": month >= 10,
        "Field=321021": grants["Field"] == 321_021,
        "Age is missing": gaps,
        "Role.2 is missing": grants["Role.2"].is_null(),
        "Role.*=chief": grants.select(pl.sum_horizontal(pl.col("^Role.*$") == "chief")).to_series(),
        "max of Papers.*": grants.select("^Papers.*$").max_horizontal(),
    }
    for name, values in expected.items():
        assert (columns[name] == np.asarray(values)).all(), name
    assert columns["Age"][gaps] == pytest.approx(columns["Age"][~gaps].mean(), abs=1e-6)
    assert (encoders.encode(grants) == matrix).all()


def test_values_are_grouped_by_information_gain_and_rare_ones_merged():
    random = np.random.default_rng(0)
    values = np.r_[np.arange(7000) % 70, 100 + np.arange(90) // 9]
    labels = (random.random(len(values)) < values % 70 / 80) * 1.0
    table = pl.DataFrame({"who": values.astype(str)})
    groups = value_groups(Rows(table, labels, BINARY), Levels.learn(table, "who", ["who"]), 20)
    *codes, rare, other_rare, unseen = groups.encode(
        pl.DataFrame({"who": [*map(str, range(70)), "100", "101", "new"]})
    )
    assert (rare == other_rare).all()
    assert (rare == unseen).all()
    gains = np.array([mutual_info_score(values == each, labels) for each in range(70)])
    codes, apart = np.array(codes), np.array(codes) != rare
    assert apart.sum(axis=0).tolist() == [31, 31, 8]
    for group in (0, 1):
        assert gains[apart[:, group]].min() >= gains[apart[:, group + 1]].max() - 1e-12
    rates = np.array([labels[values == each].mean() for each in range(70)])[apart[:, 0]]
    assert np.diff(rates[np.argsort(codes[apart[:, 0], 0])]).min() >= 0


def test_a_training_row_does_not_see_its_own_target():
    random = np.random.default_rng(0)
    rows = Rows(
        pl.DataFrame({"who": (np.arange(3000) // 3).astype(str)}),
        random.integers(2, size=3000) * 1.0,
        BINARY,
    )
    keys = Levels.learn(rows.features, "who", ["who"], fewest=1).codes(rows.features)
    means, own = TargetMeans.learn(keys, Outcomes.of(rows, 0))
    assert np.corrcoef(means.encode(keys)[0], rows.targets)[0, 1] > 0.5
    assert abs(np.corrcoef(own[0], rows.targets)[0, 1]) < 0.06


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"How do I sort list {at}?" for at in range(50)], True),
        ([f"这是第{chr(0x4E00 + at)}个很长的问题请帮忙" for at in range(50)], True),
        (["more than fifteen long years", "less than five short years"] * 25, False),
        ([f"a{at}f9" for at in range(50)], False),
    ],
)
def test_prose_is_told_from_categories_and_ids(cells, expected):
    assert is_prose(pl.Series(cells)) == expected


def by_name(counts, names):
    return [{names[at]: count for at, count in enumerate(row) if count} for row in counts.toarray()]


def test_words_and_pairs_in_any_script():
    texts = pl.Series(["C++ <b>", None, "c++ Привет 寿司 once", "", "ПРИВЕТ 寿司 <", "b"])
    vocabulary, tokens = Vocabulary.learn(texts)
    words = vocabulary.words.to_list()
    expected = [
        ["c++", "<", "b"],
        [],
        ["c++", "привет", "寿", "司"],
        [],
        ["привет", "寿", "司", "<"],
        ["b"],
    ]
    assert by_name(tokens.counts(), words) == list(map(Counter, expected))
    pairs = Pairs.learn(tokens)
    names = [(words[key // len(words)], words[key % len(words)]) for key in pairs.keys]
    assert set(names) == {
        ("привет", "寿"),
        ("寿", "司"),
    }  # `<` and `b` meet again only across rows.
    new = vocabulary.tokens(pl.Series(["寿司 new 寿司", "寿 new 司"]))
    assert by_name(new.counts(), words) == [{"寿": 2, "司": 2}, {"寿": 1, "司": 1}]
    assert by_name(pairs.counts(new), names) == [{("寿", "司"): 2}, {}]


def test_runs_of_letters_link_words_that_differ():
    counts = letter_counts(pl.Series(["merge", "merger", "oil", None]))
    assert counts.sum(axis=1).tolist() == [5 + 4 + 3, 6 + 5 + 4, 3 + 2 + 1, 0]
    assert (counts @ counts.T).toarray()[0].tolist() == [12, 4 + 3 + 2, 0, 0]


def test_ratios_and_weights_agree_with_scipy_and_scikit_learn():
    random = np.random.default_rng(0)
    counts, targets = random.poisson(0.6, (90, 6)).astype(np.float32), random.integers(3, size=90)
    tables = [
        [np.bincount(targets[rows], minlength=3) for rows in (each > 0, each == 0)]
        for each in counts.T
    ]
    expected = [chi2_contingency(each, lambda_="log-likelihood")[0] for each in tables]
    assert likelihood_ratios(csr_array((counts > 0) * 1.0), targets, 3) == pytest.approx(expected)
    blocks = {("text", ""): csr_array(counts)}
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    assert TfIdf.learn(blocks).matrix(blocks).toarray() == pytest.approx(weighted, abs=1e-6)


def test_times_lengths_and_tags_become_indicators():
    table = pl.DataFrame(
        {
            "body": ["a b", "a b c d", "a b", "a"],
            "when": [
                datetime.fromisoformat(each) for each in ("2024-01-01T08", "2024-01-02T11") * 2
            ],
            "Tag1": ["c", "java", "c", "go"],
            "Tag2": ["java", None, "go", "c"],
            "Tag3": [None, "c", None, None],
        }
    )
    reader, blocks = Reader.learn(table, survey(table, [], ["body"]), set())
    first, second, *_ = by_name(blocks[INDICATORS], reader.indicators.names)
    shared = {"always", "Tag*=c", "Tag*=java", "Tag* is missing"}
    assert first.keys() - shared == {
        "when, bin 1",
        "hour of when, bin 1",
        "weekday of when, bin 1",
        "length of body, bin 2",
    }
    assert first.keys() & second.keys() == shared
