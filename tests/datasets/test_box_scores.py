import numpy as np
import pytest

from weldcrawler.datasets.box_scores import BoxEvaluation


def rows(*boxes):
    return np.array(boxes, np.float32)


def test_scores_against_a_case_worked_by_hand():
    truth = rows(*([20 * n, 0, 20 * n + 10, 10, 0, 0, label] for n, label in enumerate((0, 0, 1))))
    found = rows(
        [0, 0, 10, 10, 0.9, 0],  # right
        [40, 0, 50, 10, 0.8, 0],  # on the other class's label
        [0, 0, 10, 11, 0.7, 0],  # the first one again
        [20, 0, 30, 10, 0.3, 0],  # right
    )
    comparison = BoxEvaluation(["a", "b", "c"], [found], [truth])
    thresholds = dict.fromkeys("abc", 0.5)
    scores = comparison.scores(thresholds)
    a, b, c = scores["classes"].values()
    ap = (51 * 1 + 50 * 0.5) / 101  # precision 1 up to a recall of 0.5, then 2 of 4
    assert [a["ap50"], a["recall"], a["precision"]] == pytest.approx([ap, 0.5, 1 / 3], abs=1e-4)
    assert (b["ap50"], c["ap50"], scores["map50"]) == (0, None, pytest.approx(ap / 2, abs=1e-4))
    assert comparison.confusion(thresholds).tolist() == [
        [1, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]
    ]  # fmt: skip
    assert comparison.thresholds()["a"] < 0.3  # two false boxes are worth the second label
    curves = comparison.recalls()
    assert ([curves["a"][n] for n in (29, 31, 91)], curves["c"]) == ([1, 0.5, 0], None)
