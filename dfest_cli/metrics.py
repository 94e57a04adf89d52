"""Scores of an answer against the truth. All are tie-aware; docs/method.md defines them."""

from dataclasses import replace

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats, Indices
from dfest_cli.core.ground_truth import Truth


def ranking_loss(answer: Clusters, truth: Truth) -> float:
    """The paper's Equation 3 as Figure 4 was computed; 0 is exact."""
    gaps = _gaps(_or_zero(answer, truth), truth.clusters)
    tiers = truth.tiers
    tier_starts = np.flatnonzero(np.diff(tiers, prepend=-1))
    gaps = np.minimum.reduceat(gaps, tier_starts, axis=1)[:, tiers[: truth.k]]
    displacement = np.abs(np.arange(len(gaps))[:, None] - np.arange(truth.k))
    costs = ((displacement + 1) * (gaps + 1) - 1).min(axis=0)
    return float(costs.sum() / (truth.k * truth.clusters.shape[1]))


def precision_at_k(answer: Clusters, truth: Truth) -> float:
    """The share of the true top k in the answer. Tied clusters fill only the places they share."""
    given = {cluster.tobytes() for cluster in answer}
    tiers = truth.tiers
    found = np.bincount(tiers, weights=[cluster.tobytes() in given for cluster in truth.clusters])
    places = np.bincount(tiers[: truth.k], minlength=len(found))
    return float(np.minimum(found, places).sum() / truth.k)


def instability_ratio(first_distance: float, truth: Truth) -> float:
    """The best distance over the true distance of the answer's first cluster."""
    return min(1.0, round(float(truth.distances[0] / first_distance), 9))


def agreement(importance: Floats, truth: Truth) -> tuple[float, float]:
    """Feature agreement and sign agreement, each with the tied best cluster that suits it most."""
    if not importance.any():
        return 0.0, 0.0
    order = np.argsort(-np.abs(importance), kind="stable")
    signs = np.sign(importance[order])
    best = truth.clusters[truth.tiers == 0][:, order]
    sizes = np.count_nonzero(best, axis=1)
    named = (np.arange(len(order)) < sizes[:, None]) & (signs != 0) & (best != 0)
    feature, sign = named.sum(axis=1), (named & (best == signs)).sum(axis=1)
    return float((feature / sizes).max()), float((sign / sizes).max())


def deciding_part(answer: Clusters, truth: Truth) -> Truth:
    """The truth without those ties past place k, maybe thousands, that leave the loss unchanged."""
    if len(truth.clusters) == truth.k:
        return truth
    nearest = truth.k + _gaps(_or_zero(answer, truth), truth.clusters[truth.k :]).argmin(axis=1)
    kept = np.union1d(np.arange(truth.k), nearest)
    return replace(truth, clusters=truth.clusters[kept], distances=truth.distances[kept])


def _or_zero(answer: Clusters, truth: Truth) -> Clusters:
    return answer if len(answer) else np.zeros_like(truth.clusters[:1])


def _gaps(answer: Clusters, clusters: Clusters) -> Indices:
    """The L1 distance of every pair, a row at a time to keep memory flat."""
    return np.array([np.abs(clusters - cluster).sum(axis=1) for cluster in answer])
