"""Turns a name or a `use:` reference, with its options, into explainers or families to run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from dfest_cli.config import references
from dfest_cli.config.options import options_model, variants
from dfest_cli.config.source import Key, Source, fold
from dfest_cli.config.values import Queries
from dfest_cli.errors import UserError, describe, require_extra, suggest
from dfest_cli.explainers import EXPLAINERS, PEER_MODULES
from dfest_cli.ground_truth import FAMILIES
from dfest_cli.runs.storage.provenance import versions

if TYPE_CHECKING:
    from dfest_cli.problems.study import Study

# A new version of one of its libraries reruns a built-in's trials.
LIBRARIES = {
    "lime": ("lime", "scikit-learn"),
    "lime-paper": ("lime", "scikit-learn", "scipy"),
    "trained": ("scikit-learn",),
    "table": ("scikit-learn", "pandas", "scipy"),
    "shap": ("shap",),
    "shapiq": ("shapiq",),
    "hopskipjump": ("adversarial-robustness-toolbox",),
    "bayes-plane": ("scipy",),
    "surrogate": ("scipy",),
    "treecf": ("treecf",),
    "dice": ("dice-ml", "pandas"),
}
_MAX_QUERIES = (Annotated[Queries | None, Field(description="the query budget")], None)


@dataclass(frozen=True)
class Component:
    """An explainer, a family or a metric with one set of options, as plain data for a worker.

    Attributes:
        name: what the tables call it.
        use: a built-in's name, or the reference as the user wrote it.
        reference: where any worker can load it from.
        fingerprint: that of a plug-in's code. It is empty for a built-in.
        folder: what the paths among its options start from.
    """

    name: str
    use: str
    reference: str
    fingerprint: str
    options: Mapping[str, Any] = field(hash=False)
    folder: Path = Path()

    @property
    def is_table(self) -> bool:
        return self.use == "table"

    @property
    def source(self) -> str | None:
        """The user's own code or model that it runs, as the user named it; None if it runs none."""
        if self.is_table:
            return self.options["model"] or None
        return self.use if self.fingerprint else None

    def load(self) -> Any:
        """The function with its options given, or the class's instance."""
        target = _target(self.reference, self.fingerprint)
        options = {name: value for name, value in self.options.items() if name in target.parameters}
        if inspect.isclass(target.function):
            return target.function(**options)
        return partial(target.function, **options)


class _Code(NamedTuple):
    use: str
    reference: str
    fingerprint: str


@dataclass(frozen=True)
class Role:
    """What the components of one kind have in common.

    Attributes:
        arguments: those that come before its options, for messages.
        shared_options: those that dfest itself takes for each of them.
        is_named_by_options: whether other options make it another thing, with another name.
    """

    noun: str
    built_in: Mapping[str, str]
    arguments: str
    shared_options: Mapping[str, Any]
    is_named_by_options: bool

    def options_of(self, reference: str) -> type[BaseModel]:
        target = references.load(reference)
        try:
            if not inspect.isclass(target):
                inspect.signature(target).bind_partial(None, None)
            return options_model(target, **self.shared_options)
        except (TypeError, NameError, ValueError) as error:
            raise UserError(
                f"it must be a function of ({self.arguments}) and typed options. {describe(error)}."
            ) from None

    def components(
        self,
        name: str,
        given: Any,
        source: Source,
        key: Key,
        flags: Mapping[str, str] | None = None,
    ) -> list[Component]:
        """One for each combination of the given options. `flags` replace those that it has."""
        if not isinstance(given, Mapping):
            raise source.error(key, f"expected options, as in `{name}: {{}}`; found '{given}'")
        use = next((value for option, value in given.items() if fold(option) == "use"), None)
        try:
            code = self._resolve(str(use or name), source)
            schema = self.options_of(code.reference)
        except UserError as error:
            raise source.error((*key, "use") if use else key, str(error)) from None

        own_flags = {
            each: text for each, text in (flags or {}).items() if each in schema.model_fields
        }
        for option in own_flags:
            source.mark_flag((*key, option))
        replaced = {"use", *own_flags}
        written = {option: value for option, value in given.items() if fold(option) not in replaced}

        name = name if use else _short_name(code.use)
        folder = source.folder.absolute()
        combinations = variants(schema, written | own_flags, source, key)
        names = [self._full_name(name, written, options) for options in combinations]
        if code.use == "table" and (own_name := (combinations[0]["name"] or "").strip()):
            names = [_table_name(own_name, options, combinations) for options in combinations]
        return [
            Component(each, *code, options, folder)
            for each, options in zip(names, combinations, strict=True)
        ]

    def _resolve(self, use: str, source: Source) -> _Code:
        for name, reference in self.built_in.items():
            if fold(name) == fold(use):
                if name in PEER_MODULES:
                    require_extra(PEER_MODULES[name], "peers", name)
                return _Code(name, reference, fingerprint="")
        if ":" not in use:
            raise UserError(
                f"unknown {self.noun} '{use}'. {suggest(use, self.built_in)} "
                "For your own, write {use: file.py:name}."
            )
        reference = references.anchor(use, source.folder)
        references.load(reference)
        return _Code(use, reference, references.fingerprint(reference))

    def _full_name(self, name: str, written: Mapping[str, Any], options: Mapping[str, Any]) -> str:
        # The solver's time limit does not make another model.
        named = {fold(option) for option in written} - {"exact_seconds"}
        chosen = [f"{option}={value}" for option, value in options.items() if fold(option) in named]
        if chosen and self.is_named_by_options:
            return f"{name}({', '.join(chosen)})"
        return name


EXPLAINER = Role(
    "explainer",
    EXPLAINERS,
    "problem, rng",
    {"max_queries": _MAX_QUERIES},
    is_named_by_options=False,
)
FAMILY = Role("model", FAMILIES, "n_features, rng", {}, is_named_by_options=True)


@cache
def study(family: Component, task: str) -> "Study":
    """The files of a `table`, read once. Other families need none of pandas, so it loads here."""
    from dfest_cli.problems.study import Study

    return Study(family.load(), family.folder, task)


def library_versions(*components: Component) -> dict[str, str]:
    return versions(*(name for each in components for name in LIBRARIES.get(each.use, ())))


def _table_name(name: str, options: Mapping[str, Any], all_options: list[dict[str, Any]]) -> str:
    """The name that the user gave, and whatever tells this model from the others under it."""
    parts = [name]
    for option, value in options.items():
        if any(other[option] != value for other in all_options):
            parts.append(value if option == "kind" else f"{option}={value}")
    return ", ".join(parts)


def _short_name(use: str) -> str:
    """`some/folder/mine.py:explain` is called `mine:explain`."""
    last_part = use.replace("\\", "/").rpartition("/")[2]
    return last_part.replace(".py:", ":")


class _Target(NamedTuple):
    function: Callable[..., Any]
    parameters: frozenset[str]


@cache
def _target(reference: str, fingerprint: str) -> _Target:
    if fingerprint and references.fingerprint(reference) != fingerprint:
        raise UserError(f"{reference} differs from the file that this run was planned with")
    function = references.load(reference)
    return _Target(function, frozenset(inspect.signature(function).parameters))
