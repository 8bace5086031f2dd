"""Far-out values: the rule, and each method that must not be moved by them."""

import itertools

import numpy as np
import polars as pl
import pytest

from app.methods.features.encoding import Numbers
from app.methods.inference.data import Files
from app.methods.inference.dataset import Dataset
from app.methods.inference.forecast import forecast
from app.methods.outliers import Fences, far_out
from app.methods.probing import fitting
from app.methods.probing.blends import BLEND_METHODS
from app.methods.probing.blends.posterior import PosteriorBlend
from app.methods.probing.blends.published import Curve50
from app.methods.probing.calibration import calibrate
from app.methods.probing.features import FarOut, Features
from app.methods.probing.probe_files import ProbeScale, feature_probe
from app.methods.probing.promise import by_promise
from app.methods.probing.rehearsal import Rehearsal, Truth
from app.methods.probing.simulation import World, simulate
from app.methods.recipes.bayes_linear import BayesLinear
from app.methods.recipes.rfe_elastic_net import RfeElasticNet
from app.methods.scoring.registry import METRICS
from app.methods.task import Task
from app.methods.validation.rows import Rows
from tests.boards import board_rules
from tests.tasks import QUICK

WORLD = World(train_rows=200, test_rows=3000, features=12, active_features=3, public_fraction=0.3)
LINEAR = [
    BayesLinear(recipe="bayes_linear"),
    RfeElasticNet(recipe="rfe_elastic_net", sizes=[10], **QUICK["rfe_elastic_net"]),
]
HONEST = {
    "normal": lambda random, rows: random.normal(size=rows),
    "log-normal": lambda random, rows: random.lognormal(0, 2, rows),
    "counts": lambda random, rows: 1.0 * random.poisson(0.05, rows),
    "rare flag": lambda random, rows: 1e6 * (np.arange(rows) < 2),
    "mostly zero": lambda random, rows: (random.random(rows) < 0.05) * random.gamma(1, 1, rows),
    "two kinds": lambda random, rows: random.normal(100 * (random.random(rows) < 0.05), 1),
}


def unreported(_share):
    pass


@pytest.mark.parametrize("rows", [250, 20_000, 1_000_000])
@pytest.mark.parametrize("kind", HONEST)
def test_an_honest_column_has_nothing_far_out(kind, rows):
    assert not far_out(HONEST[kind](np.random.default_rng(0), rows)).any()


@pytest.mark.parametrize("kind", ["normal", "counts", "mostly zero", "two kinds"])
@pytest.mark.parametrize(
    "codes", [[-9999], [1e30], [-1.7e308], [-9999] * 50, [-9999] * 200, [999_999, -9999, 1e30]]
)
def test_codes_are_far_out_and_nothing_else_is(kind, codes):
    column = np.r_[codes, HONEST[kind](np.random.default_rng(0), 1000), np.nan, np.inf]
    assert np.flatnonzero(far_out(column)).tolist() == list(range(len(codes)))


@pytest.mark.parametrize(
    ("column", "low", "high"),
    [
        ([0, 0, 1] * 100, -64, 64),
        (range(-100, 101), -800, 800),
        ([0] * 100 + [*range(1, 26)], -400, 400),
        ([0] * 200 + [*range(1, 100), 255, 510], -4080, 5100),
        ([*range(-100, 101), *[-300, 300] * 5], -2400, 2400),
        ([*range(-100, 101), *[-302, 302] * 5], -201, 201),
        ([*range(-74, 76), *[9000] * 50], -774, 826),
        ([*range(-74, 75), *[9999] * 51], -592, 592),
    ],
)
def test_the_rule_is_pinned_since_stored_probes_depend_on_it(column, low, high):
    fences = Fences.learn(np.array(column, dtype=float))
    assert (fences.low, fences.high) == pytest.approx((low, high))


def test_a_long_tail_excuses_a_value_on_its_own_side_only():
    fares = np.geomspace(1, 2, 500) ** np.geomspace(1, 9, 500)
    assert [far_out(np.r_[fares, value]).sum() for value in (9000, -9000)] == [0, 1]


def test_a_run_of_nines_is_a_code_even_beside_a_long_tail():
    amounts = np.geomspace(1, 1e6, 500)
    assert Fences.learn(amounts).exclude(np.array([-9999, 9999, -50.0])).tolist() == [1, 0, 0]


def test_many_different_values_are_far_out_only_at_an_absurd_distance():
    bulk, group = np.linspace(-1, 1, 201), np.linspace(1, 2, 10)
    assert [far_out(np.r_[bulk, size * group]).sum() for size in (900, 1100)] == [0, 10]


def test_a_trend_may_go_on_but_a_code_may_not_follow_it():
    fences = Fences.learn(np.repeat(np.arange(1990.0, 2021), 10))
    assert fences.exclude(np.array([2021, 2060, 9999, 0])).tolist() == [False, False, True, True]


def test_training_rows_may_lie_far_from_the_test_rows():
    far = FarOut.find(np.r_[-9999, np.linspace(1990, 2020, 99)], np.linspace(2020, 2020.1, 500))
    assert np.flatnonzero(far.train).tolist() == [0]


def test_a_code_is_found_in_training_rows_that_are_otherwise_constant():
    far = FarOut.find(np.r_[-9999, np.zeros(99)], 1.0 * (np.arange(500) < 5))
    assert np.flatnonzero(far.train).tolist() == [0]


def game(metric, code=None, train_rows=0, test_rows=0):
    """With every feature probed, and the code in the first rows of the strongest one."""
    drawn = simulate(WORLD, 0, regression=metric == "rmse")
    strongest = np.abs(drawn.weights).argmax()
    if code:
        drawn.train[:train_rows, strongest] = drawn.test[:test_rows, strongest] = code
    rehearsal = Rehearsal(
        Dataset.of(drawn.train, drawn.train_labels, drawn.test),
        Truth(drawn.test_labels, drawn.public, ~drawn.public),
        board_rules(metric),
    )
    return rehearsal, drawn


def probed(*arguments):
    rehearsal, drawn = game(*arguments)
    for probe in rehearsal.feature_probes():
        rehearsal.submit(*probe)
    return rehearsal, drawn


SPOILT = [(-9999, 0, 1), (-9999, 1, 0), (-9999, 6, 90), (1e30, 1, 1)]


@pytest.mark.parametrize("method", BLEND_METHODS)
def test_every_blend_scores_as_it_would_without_the_codes(method):
    (name,) = method.model_fields["method"].annotation.__args__
    clean, *spoilt = (
        rehearsal.scores(method(method=name).fit(rehearsal.knowledge, unreported).predictions)[1]
        for rehearsal, _ in itertools.starmap(probed, [("auc", *each) for each in [(), *SPOILT]])
    )
    assert spoilt == pytest.approx([clean] * len(SPOILT), abs=0.015)


@pytest.mark.parametrize("spoilt", SPOILT)
@pytest.mark.parametrize("metric", ["auc", "log_loss", "rmse"])
def test_planned_probes_and_their_forecast_are_as_good_as_without_the_codes(metric, spoilt):
    def played(rehearsal):
        *_, last = rehearsal.play("planned", PosteriorBlend(method="posterior"), 6, 3, seed=0)
        posterior = fitting.fit(rehearsal.prepared())
        expected = forecast(posterior, Files.of([posterior.predictions()]))
        return last.private, expected.private.mean[0]

    assert played(game(metric, *spoilt)[0]) == pytest.approx(played(game(metric)[0]), abs=0.025)


def test_without_standardising_a_blend_is_still_the_published_product():
    rehearsal, drawn = probed("auc", -9999, 1, 1)
    fit = Curve50(method="curve_50", standardize=False).fit(rehearsal.knowledge, unreported)
    np.testing.assert_allclose(fit.predictions, drawn.test @ fit.columns["coefficient"])


def test_calibration_sees_the_same_diagnostics_despite_codes_in_the_training_rows():
    clean, spoilt = (
        calibrate(probed("auc", *each)[0].knowledge, 0, unreported).observed
        for each in ((), (-9999, 20, 0))
    )
    assert spoilt["public_weights_train"] == pytest.approx(clean["public_weights_train"], abs=0.04)


def test_the_posterior_learns_what_a_common_code_says_about_the_target():
    random = np.random.default_rng(0)
    values, coded = random.normal(size=1200), random.random(1200) < 0.1
    targets = values * ~coded + 3 * coded + random.normal(0, 0.1, 1200)
    column = np.where(coded, -9999, values)[:, None]
    dataset = Dataset.of(column[:200], targets[:200], column[200:])
    truth = Truth(targets[200:], np.arange(1000) < 300, np.arange(1000) >= 300)
    rehearsal = Rehearsal(dataset, truth, board_rules("rmse"))
    fit = PosteriorBlend(method="posterior").fit(rehearsal.knowledge, unreported)
    assert fit.names == ["0", "0 is far out"]
    assert rehearsal.scores(fit.predictions)[1] < 0.12


def test_a_code_does_not_hide_the_most_promising_feature():
    matrix, _ = linear_rows()
    train, targets = matrix[:200], matrix[:200] @ [0, 1, 2, 0]
    train[0, 2] = -9999
    order = by_promise(Features.prepare(train, matrix[200:]), targets, METRICS["rmse"]())
    assert order[:2].tolist() == [2, 1]


def test_gaps_are_filled_with_the_mean_of_the_other_values():
    column = np.r_[np.nan, 1e30, np.arange(101.0)]
    features = Features.prepare(np.array([[np.nan]]), column[:, None].copy())
    assert features.train[0, 0] == features.test[0, 0] == 50
    table = pl.DataFrame({"x": column})
    encoded = Numbers.learn(table, ["x"]).encode(table)[:, 0]
    assert encoded[0] == encoded[2 + 50]


def test_a_huge_value_does_not_squeeze_a_sparse_column_below_what_trees_can_split():
    table = pl.DataFrame({"x": np.r_[1e30, 1, 1, np.zeros(100)]})
    huge, one, _, zero, *_ = Numbers.learn(table, ["x"]).encode(table)[:, 0]
    assert huge > one == zero + 1


@pytest.mark.parametrize("metric", ["log_loss", "rmse"])
def test_a_feature_probe_treats_a_code_as_a_gap(metric):
    scale, values = ProbeScale.under(METRICS[metric](), np.array([0.0, 1])), np.arange(100.0)
    np.testing.assert_array_equal(
        feature_probe(np.r_[-9999, values], scale), feature_probe(np.r_[np.nan, values], scale)
    )


def test_a_probe_stored_before_the_rule_is_made_as_it_was():
    column = np.r_[-9999, np.arange(100.0)]
    np.testing.assert_array_equal(
        feature_probe(column, ProbeScale(centre=2.0, step=0.3, is_logit=False)),
        2.0 + 0.3 * (column - column.mean()) / column.std(),
    )


def table_of(matrix):
    return pl.DataFrame(matrix, schema=list("abcd")[: matrix.shape[1]], orient="row")


def learnt(recipe, metric, matrix, signal):
    task = Task(METRICS[metric](), 0 if metric == "rmse" else 2)
    targets = signal if metric == "rmse" else 1.0 * (signal > 0)
    fit = recipe.learn(Rows(table_of(matrix), targets, task), unreported)
    return lambda rows: fit.predict(table_of(rows))[:, -1]


def linear_rows():
    """The last two columns are noise."""
    random = np.random.default_rng(0)
    matrix = random.normal(size=(400, 4))
    return matrix, matrix[:, 0] - matrix[:, 1] + random.normal(0, 0.5, 400)


@pytest.mark.parametrize("metric", ["log_loss", "rmse"])
@pytest.mark.parametrize("recipe", LINEAR, ids=lambda recipe: recipe.recipe)
class TestLinearRecipes:
    def test_a_new_row_with_a_code_is_predicted_as_if_it_had_a_gap(self, recipe, metric):
        matrix, signal = linear_rows()
        predict = learnt(recipe, metric, matrix, signal)
        for column in (0, 3):
            rows = np.tile([0.5, -0.5, 0, 0], (4, 1))
            rows[:, column] = np.nan, -9999, 9999, 1e30
            with_gap, *with_codes = predict(rows)
            assert with_codes == pytest.approx([with_gap] * 3)

    @pytest.mark.parametrize(("code", "count"), [(-9999, 1), (-9999, 20), (1e30, 4)])
    def test_codes_in_the_training_rows_barely_move_the_fit(self, recipe, metric, code, count):
        matrix, signal = linear_rows()
        spoilt = matrix.copy()
        spoilt[:count, 0] = code
        clean, found = (learnt(recipe, metric, each, signal)(matrix) for each in (matrix, spoilt))
        assert np.abs(found - clean).mean() < 0.05


@pytest.mark.parametrize("recipe", LINEAR, ids=lambda recipe: recipe.recipe)
def test_a_linear_recipe_follows_a_trend_beyond_the_training_rows(recipe):
    years = np.linspace(2000, 2010, 200)
    predict = learnt(recipe, "rmse", years[:, None], years - 2000)
    assert predict(np.array([[2012.0], [2030]])) == pytest.approx([12, 30], rel=0.05)


@pytest.mark.parametrize("recipe", LINEAR, ids=lambda recipe: recipe.recipe)
def test_a_linear_recipe_learns_what_a_common_code_says_about_the_target(recipe):
    matrix, signal = linear_rows()
    matrix[:40, 3], signal[:40] = -9999, signal[:40] + 3
    predict = learnt(recipe, "rmse", matrix, signal)
    assert predict(np.array([[1, 0, 0, 0], [1, 0, 0, -9999.0]])) == pytest.approx([1, 4], abs=0.3)


@pytest.mark.parametrize("recipe", LINEAR, ids=lambda recipe: recipe.recipe)
def test_an_extreme_value_is_believed_where_its_target_bears_it_out(recipe):
    matrix, signal = linear_rows()
    matrix[0, 0] = signal[0] = 100
    predict = learnt(recipe, "rmse", matrix, signal)
    extreme, coded = predict(np.array([[100.0, 0, 0, 0], [-9999, 0, 0, 0]]))
    assert (extreme, coded) == (pytest.approx(100, rel=0.05), pytest.approx(0, abs=0.5))
