"""The built-in explainers. Each file has `explain(problem, rng, *, options) -> Explanation`.

They import their libraries only when called, so that listing and planning stay quick.
"""

EXPLAINERS = {
    name: f"{__name__}.{name.replace('-', '_')}:explain"
    for name in (
        "dfest",
        "dfest-inside",
        "dfest-shared",
        "dfest-paper",
        "lime-paper",
        "random",
        "lime",
        "shap",
        "shapiq",
        "hopskipjump",
        "dice",
        "gradient",
        "hill-climb",
        "growing-spheres",
        "cgba",
        "nice",
        "deepfool",
        "bayes-plane",
        "surrogate",
        "treecf",
        "exact",
    )
}
NEAREST = ("dfest", "hill-climb", "cgba", "nice", "exact")  # by default, for that task
FIGURE_4 = ("dfest", "dfest-paper", "lime-paper", "random")
# What each of these imports from the extra `peers`.
PEER_MODULES = {
    "shap": "shap",
    "shapiq": "shapiq",
    "hopskipjump": "art",
    "dice": "dice_ml",
    "treecf": "treecf",
}
REFERENCE = "exact"  # It hands on the truth, and so is no rival.
SEEING_INSIDE = ("treecf", "dfest-inside")
SHARING = "dfest-shared"
