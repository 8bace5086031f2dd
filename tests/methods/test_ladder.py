import numpy as np
import pytest

from app.methods.scoring import ladder
from app.methods.scoring.evaluation import Evaluation
from app.methods.scoring.registry import METRICS
from tests.references import COMPUTED, draw_predictions, draw_truth, usual_classes

ACCURACY = METRICS["accuracy"]()


def climbs(metric, truth, new, best, step):
    return ladder.climbs(*(Evaluation(metric, [(truth, each)]) for each in (new, best)), step)


def boosting_attack(seed, *, laddered):
    """Blum and Hardt's attack: 400 random files, then the majority of the good ones."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=4000).astype(float)
    good, best = [], None
    for file in random.integers(2, size=(400, 4000)).astype(float):
        if laddered:
            if best is not None and not climbs(ACCURACY, truth, file, best, None):
                continue  # A repeated score says nothing about the file.
            best = file
        if ACCURACY.score(truth, file) > 0.5:
            good.append(file)
    majority = (np.mean(good, axis=0) + random.uniform(-1e-3, 1e-3, 4000)).round()
    return 1 - ACCURACY.score(truth, majority)


def test_the_boosting_attack_has_its_published_contrast():
    plain, laddered = (
        np.mean([boosting_attack(seed, laddered=each) for seed in range(10)])
        for each in (False, True)
    )
    assert plain == pytest.approx(0.427, abs=0.008)
    assert laddered == pytest.approx(0.484, abs=0.008)


@pytest.mark.parametrize("name", COMPUTED)
def test_only_a_clear_gain_climbs(name):
    random, metric = np.random.default_rng(2), METRICS[name]()
    truth = draw_truth(classes := usual_classes(metric), 2000, random)
    strong, *equals = (
        draw_predictions(metric, truth, classes, random, skill) for skill in [3] + [1] * 9
    )
    if not classes:  # Medians of rounded values would tie.
        equals = [each * random.uniform(0.9, 1.1, 2000) for each in equals]
    # Two files of equal skill that are neighbours among nine differ by less than their noise.
    equals.sort(key=lambda each: metric.sign * metric.score(truth, each))
    weak, barely = equals[3], equals[4]
    assert climbs(metric, truth, barely, weak, 1e-9)
    assert climbs(metric, truth, strong, weak, None)
    assert not climbs(metric, truth, weak, strong, None)
    assert not climbs(metric, truth, weak, weak, None)
    assert not climbs(metric, truth, barely, weak, None)
    gain = abs(metric.score(truth, strong) - metric.score(truth, weak))
    assert climbs(metric, truth, strong, weak, 0.9 * gain)
    assert not climbs(metric, truth, strong, weak, 1.1 * gain)
