"""`find_interactions` from Python."""

import numpy as np
import pytest

import dfest_cli
from dfest_cli.core import Explanation
from dfest_cli.ground_truth import paper
from dfest_cli.metrics.ranking_loss import ranking_loss


@pytest.mark.parametrize("top", [0.15, 0.19])
@pytest.mark.parametrize("d", [2, 10])
def test_a_thin_band_is_found(d, top):
    found = dfest_cli.find_interactions(
        lambda z: (z[:, 0] > 0.1) & (z[:, 0] < top), np.zeros(d), scale=1
    )
    assert found.distances[0] == pytest.approx(0.1)


@pytest.mark.parametrize("density", [0.05, 0.5, 1])
@pytest.mark.parametrize("d", [3, 8, 64])
def test_find_interactions_on_variants(d, density):
    counts = []
    for seed in range(8):
        rng = np.random.default_rng([seed, d])
        best = (rng.choice([-1, 1], d) * (rng.random(d) < density)).astype(np.int8)
        best[0] = 1
        model = paper.Paper(best, rng.uniform(0.05, 1, d))
        scale = 10 ** rng.uniform(-3, 4, d)
        x = rng.normal(size=d) * 50 * scale
        sent = []

        def predict(rows, model=model, x=x, scale=scale, sent=sent):
            sent.append(len(rows))
            return np.where(model.flips((rows - x) / scale), "yes", "no")

        found = dfest_cli.find_interactions(predict, x, scale=scale)
        assert found.queries == sum(sent)
        assert (predict(found.points) == "yes").all()
        assert ranking_loss(Explanation(found.clusters), model.truth(8)) == 0
        assert found.distances == pytest.approx(model.truth(8).distances[:8], rel=1e-8)
        counts.append(found.queries)
    assert np.median(counts) <= 80 * d + 1000


def test_no_flip_is_an_empty_result():
    found = dfest_cli.find_interactions(lambda rows: rows[:, 0] > 5, [0, 0], scale=1, max_radius=2)
    assert found.clusters.shape == found.points.shape == (0, 2)
    assert 0 < found.queries < 2000


def test_labels_of_any_type_and_a_model_that_changes_its_input():
    def predict(rows):
        labels = [("a", None) if row[0] < 1 else ("b", 1) for row in rows]
        rows[:] = 0
        return labels

    found = dfest_cli.find_interactions(predict, [0.0, 0.0], scale=[2, 1], top_k=1)
    assert found.points == pytest.approx(np.array([[1, 0]]))


def test_a_point_on_the_boundary_ends():
    found = dfest_cli.find_interactions(lambda rows: rows.sum(axis=1) > 0, np.zeros(40), scale=1)
    assert found.distances.max() < 1e-9
    assert found.queries < 50_000


@pytest.mark.parametrize(
    ("predict", "settings", "message"),
    [
        (lambda rows: np.random.default_rng().random(len(rows)) < 0.5, {}, "different labels"),
        (lambda rows: rows, {}, "one label a row"),
        (lambda rows: rows[:, 0] * np.nan, {}, "NaN"),
        (len, {"scale": [1, 0]}, "above 0"),
        (len, {"scale": [1, 2, 3]}, "one number or 2"),
        (len, {"top_k": 0}, "top_k"),
    ],
)
def test_find_interactions_names_the_fault(predict, settings, message):
    with pytest.raises(dfest_cli.UserError, match=message):
        dfest_cli.find_interactions(predict, [1, 1], **{"scale": 1} | settings)
