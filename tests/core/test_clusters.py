"""Clusters, against the authors' values and brute force."""

import json
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfest_cli.core import Explanation, cluster_of, directions
from dfest_cli.core.clusters import all_clusters, by_alignment

# Values that the notebook of Kelly and Jiang returns for these inputs.
EXAMPLES = json.loads((Path(__file__).parents[1] / "data" / "worked_examples.json").read_text())


seeds = st.integers(0, 2**32)


@pytest.mark.parametrize("example", EXAMPLES["cluster_of"])
def test_published_clusters(example):
    assert cluster_of(example["offset"]).tolist() == example["cluster"]


def test_the_origin_is_no_cluster():
    assert not cluster_of([0.0, 0.0]).any()
    assert len(Explanation.from_flips([[0.0, 0.0]]).clusters) == 0


@given(seeds, st.integers(1, 6))
def test_weights_rank_clusters_as_brute_force_does(seed, d):
    weights = np.random.default_rng(seed).normal(size=d)
    expected = np.sort(directions(all_clusters(d)) @ weights)[::-1][:60]
    listed = np.array([cluster for _, cluster in islice(by_alignment(weights), 60)])
    assert directions(listed) @ weights == pytest.approx(expected)
