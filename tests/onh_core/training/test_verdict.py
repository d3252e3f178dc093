import pytest

from onh_core.training.verdict import verdict


@pytest.mark.parametrize(
    ("key", "after", "word"),
    [
        ("ilm_error_px", 0.4, "better than"),
        ("ilm_error_px", 0.6, "worse than"),
        ("f1", 0.6, "better"),
        ("f1", 0.502, "as good"),
    ],
)
def test_a_lower_error_and_a_higher_score_are_better(key, after, word):
    assert word in verdict({key: 0.5}, {key: after}, key, simulated=False)


def test_f1_outweighs_recall_and_simulated_eyes_are_named():
    said = verdict({"recall": 0.8, "f1": 0.85}, {"recall": 0.99, "f1": 0.6}, "recall", simulated=True)
    assert "worse than the one it started from on simulated eyes" in said
