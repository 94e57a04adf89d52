"""The trials of a config, each as plain data with a key that changes when its result could."""

import hashlib
from dataclasses import dataclass

import numpy as np

from dfest_cli.experiment.components import LIBRARIES, Component
from dfest_cli.experiment.config import Config
from dfest_cli.storage.provenance import code_digest, digest, versions

_RESULT_CODE = ("core", "search", "explainers", "ground_truth", "metrics", "experiment/trial")


@dataclass(frozen=True)
class Instance:
    """One model to explain. It leaves out the explainer, so that comparisons are paired."""

    family: Component
    dims: int
    seed: int
    top_k: int

    def rng(self, role: str) -> np.random.Generator:
        """Each role has a stream of its own: with one for all, `random` would draw the truth."""
        name = f"{role}|{self.family.name}|{self.dims}|{self.seed}"
        return np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest()[:16]))


@dataclass(frozen=True)
class Trial:
    key: str
    instance: Instance
    explainer: Component
    scores: bool


def plan(config: Config) -> list[Trial]:
    """Trials on the same instance are next to each other."""
    shared = digest([code_digest(*_RESULT_CODE), config.top_k, config.scores])
    explainers = [(explainer, _identity(explainer)) for explainer in config.explainers]
    trials = []
    for family, all_dims in config.models:
        family_identity = _identity(family)
        for dims in all_dims:
            for seed in config.seeds:
                instance = Instance(family, dims, seed, config.top_k)
                for explainer, identity in explainers:
                    text = f"{shared}{family_identity}{identity}{dims}|{seed}"
                    key = hashlib.sha256(text.encode()).hexdigest()[:20]
                    trials.append(Trial(key, instance, explainer, config.scores))
    return trials


def library_versions(*components: Component) -> dict[str, str]:
    return versions(*(name for each in components for name in LIBRARIES.get(each.use, ())))


def _identity(component: Component) -> str:
    code = component.fingerprint or component.use
    return digest([component.name, code, component.options, library_versions(component)])
