"""The built-in families. Each file has `build(n_features, rng, *, options) -> GroundTruth`."""

FAMILIES = {
    name: f"{__name__}.{name}:build"
    for name in ("paper", "linear", "sphere", "basins", "rules", "trained")
}
# This one has a width of its own and one model for all seeds, so it is only a set of options.
FAMILIES["table"] = "dfest_cli.config.table_family:TableFamily"
