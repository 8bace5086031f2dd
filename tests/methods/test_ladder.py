import numpy as np
import pytest

from app.methods.scoring.ladder import climbs
from app.methods.scoring.registry import METRICS

ACCURACY = METRICS["accuracy"]()


def boosting_attack(seed, *, ladder):
    """Blum and Hardt's attack: 400 random files, then the majority of the good ones."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=4000).astype(float)
    good, best = [], None
    for file in random.integers(2, size=(400, 4000)).astype(float):
        if ladder:
            if best is not None and not climbs(ACCURACY, truth, file, best, None):
                continue  # A repeated score says nothing about the file.
            best = file
        if ACCURACY.score(truth, file) > 0.5:
            good.append(file)
    majority = (np.mean(good, axis=0) + random.uniform(-1e-3, 1e-3, 4000)).round()
    return 1 - ACCURACY.score(truth, majority)


def test_the_boosting_attack_has_its_published_contrast():
    plain, laddered = (
        np.mean([boosting_attack(seed, ladder=ladder) for seed in range(10)])
        for ladder in (False, True)
    )
    assert plain == pytest.approx(0.427, abs=0.008)
    assert laddered == pytest.approx(0.484, abs=0.008)


@pytest.mark.parametrize("name", METRICS)
def test_only_a_clear_gain_climbs(name):
    random, metric = np.random.default_rng(2), METRICS[name]()
    truth = random.integers(2, size=2000).astype(float)
    noise = random.random(2000)

    def file(signal):
        values = signal * truth + (1 - signal) * noise
        return values.round() if name == "accuracy" else values

    weak, strong, barely = file(0.1), file(0.4), file(0.1)
    # Shuffling within a class keeps the score; mending one row then gains a little.
    barely[truth == 1] = random.permutation(weak[truth == 1])
    worst = np.argmax(np.abs(barely - truth))
    barely[worst] = truth[worst]
    assert climbs(metric, truth, barely, weak, 1e-9)
    assert climbs(metric, truth, strong, weak, None)
    assert not climbs(metric, truth, weak, strong, None)
    assert not climbs(metric, truth, weak, weak, None)
    assert not climbs(metric, truth, barely, weak, None)
    gain = abs(metric.score(truth, strong) - metric.score(truth, weak))
    assert climbs(metric, truth, strong, weak, 0.9 * gain)
    assert not climbs(metric, truth, strong, weak, 1.1 * gain)
