"""treecf (Wlazło), which searches a tree ensemble from the inside.

It is given the trees over the row's own moves, so that it has the same constraints and costs as the
others. A number is one of its features, and so is a whole category.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Queries
from dfest_cli.core import CannotRun, Explanation, Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.inside import Trees, Unreadable
from dfest_cli.explainers.insight import InsideProblem
from dfest_cli.explainers.peers import seeded_and_silent

if TYPE_CHECKING:
    from dfest_cli.search.exact.trees import Options, TreeReading

CLEARANCE = 1e-7  # It aims this far past the boundary, as sums in another order may differ.
TIED = 1e-13  # Votes that differ by less are equal.
Split = dict[str, Any]  # the fields of a treecf node that say which way a point goes


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    backend: Annotated[Literal["genetic", "exact"], Field(description="its search")] = "exact",
    nodes: Annotated[Queries, Field(description="the most that its exact search visits")] = 200_000,
) -> Explanation:
    """treecf's search on the model's own trees. It minimises the Manhattan distance."""
    import treecf

    from dfest_cli.search.exact.demands import ways_to

    problem.oracle.enter_phase("setup")
    space, reading = problem.space, _read(problem)
    ways = ways_to(problem.goal, reading.inside, reading.own)
    if any(len(way) > 1 for way in ways):
        raise CannotRun("it takes one cut-off on one score")
    features = reading.options
    if not features:
        return Explanation.empty(problem.n_features)
    constraints, costs = zip(*(_terms(space, *each) for each in enumerate(features)), strict=True)

    flips = []
    for (demand,) in ways:
        problem.oracle.enter_phase("setup")
        searcher = treecf.Explainer(
            _ensemble(reading, demand.weights),
            background=_in_its_terms(space, features, space.project(problem.background)),
            constraints=[each for each in constraints if each],
            normalizers=1 / np.array(costs),
        )
        problem.oracle.enter_phase("method")
        wins_a_tie = reading.inside.scale == "votes" and not demand.strict and not demand.least
        least = -TIED if wins_a_tie else demand.least + demand.rounding + CLEARANCE
        with seeded_and_silent(rng):
            found = searcher.explain(
                _in_its_terms(space, features, np.zeros((1, problem.n_features)))[0],
                treecf.Target.raw(op=">=", value=least),
                backend=backend,
                time_budget_s=np.inf,  # A limit in seconds would not repeat.
                node_budget=nodes if backend == "exact" else None,
                seed=int(rng.integers(2**31)),
            )
        if isinstance(found, treecf.Counterfactual):
            flips.append(_point_of(space, features, found.x_cf))
    return Explanation.from_flips(space.encode(np.reshape(flips, (-1, len(space.row)))))


def _read(problem: Problem) -> "TreeReading":
    from dfest_cli.search.exact.deadline import Deadline
    from dfest_cli.search.exact.profiles import reach_of
    from dfest_cli.search.exact.trees import TreeReading

    try:
        inside = problem.read_inside() if isinstance(problem, InsideProblem) else None
        if inside is None or not isinstance(inside.scorer, Trees):
            raise CannotRun("it needs a tree ensemble")
        if problem.space.rules:
            raise CannotRun("it is not given rules between features")
        deadline = Deadline.after(np.inf)
        reach = reach_of(inside, problem.space, problem.max_radius, deadline)
    except Unreadable:
        raise CannotRun("it needs a tree ensemble that can be read") from None
    own = inside.scores(problem.space.row[None])[0]
    return TreeReading(inside, inside.scorer, reach, own, deadline)


def _is_category(space: Space, feature: "Options") -> bool:
    return any(swaps.column == feature.column for swaps in space.swaps)


def _terms(space: Space, place: int, feature: "Options") -> tuple[Any, float]:
    """The feature's constraint, if it needs one, and what a change of 1 costs."""
    from treecf import Range

    if _is_category(space, feature):
        return None, float(feature.moves.max())
    return Range(f"f{place}", float(feature.moves[0]), float(feature.moves[-1])), 1.0


def _in_its_terms(space: Space, features: list["Options"], offsets: Floats) -> Floats:
    """A number as its offset, and a category as the place of its value among the options."""
    points, columns = space.decode(offsets), []
    for feature in features:
        if _is_category(space, feature):
            columns.append((points[:, [feature.column]] == feature.values).argmax(axis=1))
        else:
            moves = offsets[:, space.free == feature.column][:, 0]
            columns.append(moves.clip(feature.moves[0], feature.moves[-1]))
    return np.column_stack(columns).astype(float)


def _point_of(space: Space, features: list["Options"], found: Floats) -> Floats:
    """Each number goes back to the nearest value that the trees treat as they do its own."""
    point = space.row.copy()
    for feature, value in zip(features, found.tolist(), strict=True):
        if _is_category(space, feature):
            place = int(value)
        elif value > 0:
            place = int(feature.moves.searchsorted(value, side="right")) - 1
        else:
            place = int(feature.moves.searchsorted(value, side="left"))
        point[feature.column] = feature.values[place]
    return point


def _ensemble(reading: "TreeReading", weights: Floats) -> Any:
    """The trees in treecf's form. Their sum is the scores times the `weights`."""
    from treecf.ir.model import CategoricalFeature, EnsembleIR, Link, Node, Tree

    trees, space = reading.trees, reading.reach.space
    splits: dict[int, tuple[Split, bool]] = {}
    for place, feature in enumerate(reading.options):
        splits.update(zip(feature.nodes.tolist(), _splits(space, place, feature), strict=True))
    inner = np.flatnonzero(trees.left >= 0)
    stays_left = trees.goes_left(inner, reading.reach.own[trees.column[inner], None])[:, 0]
    only_child = np.full(len(trees.left), -1)
    only_child[inner] = np.where(stays_left, trees.left[inner], trees.right[inner])
    values = (trees.values @ weights).tolist()

    def add(node: int, nodes: list[Any]) -> int:
        """Adds the subtree, without the nodes that no allowed move decides otherwise."""
        while node not in splits and only_child[node] >= 0:
            node = int(only_child[node])
        number = len(nodes)
        nodes.append(None)
        if node not in splits:
            nodes[number] = Node(number, None, None, None, None, None, None, values[node])
            return number
        split, is_reversed = splits[node]
        left, right = add(int(trees.left[node]), nodes), add(int(trees.right[node]), nodes)
        if is_reversed:
            left, right = right, left
        nodes[number] = Node(number, **split, missing_left=True, left=left, right=right, value=None)
        return number

    def tree_at(root: int) -> Any:
        nodes: list[Any] = []
        add(root, nodes)
        return Tree(tuple(nodes))

    return EnsembleIR(
        trees=tuple(map(tree_at, trees.roots.tolist())),
        base_score=float((reading.own - reading.own_sum) @ weights),
        link=Link.IDENTITY,
        n_features=len(reading.options),
        feature_names=tuple(f"f{place}" for place in range(len(reading.options))),
        meta={},
        categorical={
            place: CategoricalFeature(len(feature.values))
            for place, feature in enumerate(reading.options)
            if _is_category(space, feature)
        },
    )


def _splits(space: Space, place: int, feature: "Options") -> Iterator[tuple[Split, bool]]:
    """For each of the feature's nodes, its split, and whether its children change sides."""
    from treecf.ir.model import SplitOp

    if _is_category(space, feature):
        for goes_left in feature.goes_left:
            codes = frozenset(np.flatnonzero(goes_left).tolist())
            yield {"feature": place, "threshold": None, "op": None, "categories": codes}, False
        return
    turns = np.diff(feature.goes_left, axis=1)
    if (turns.sum(axis=1) > 1).any():
        raise CannotRun("it needs each split on a number to be one threshold")
    moves = feature.moves.tolist()
    for last, starts_left in zip(
        turns.argmax(axis=1).tolist(), feature.goes_left[:, 0], strict=True
    ):
        # The threshold lies on the allowed value that is farther from the row.
        is_rise = moves[last + 1] > 0
        threshold, op = (moves[last + 1], SplitOp.LT) if is_rise else (moves[last], SplitOp.LE)
        yield {"feature": place, "threshold": threshold, "op": op}, not starts_left
