"""The gate: a fixed sample of each suite must stay above its floors. Raise them when the method gains."""

import pytest

from benchmarks.suites import SAMPLES, figures

FLOORS = {
    # Jaccard, accepted precision, accepted recall.
    "japanese": (0.92, 0.998, 0.895),
    "spend": (0.944, 0.999, 0.935),
    "companies": (0.99, 0.999, 0.945),
    "abroad": (0.985, 0.998, 0.94),
    "practices": (0.99, 1.0, 0.98),
    "einvoice": (0.98, 1.0, 0.90),
    "reported": (1.0, 1.0, 1.0),
}


@pytest.mark.parametrize("suite", SAMPLES)
def test_a_suite_stays_above_its_floors(shared, suite):
    guessed, accepted = figures(shared / "bench" / suite, SAMPLES[suite])
    jaccard, precision, recall = FLOORS[suite]
    assert guessed.jaccard >= jaccard
    assert accepted.precision >= precision
    assert accepted.recall >= recall
