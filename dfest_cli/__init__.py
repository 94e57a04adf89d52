"""Feature instability search: the combinations of features that most easily flip a classifier."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dfest_cli.errors import UserError

if TYPE_CHECKING:
    from dfest_cli.api.explain import explain
    from dfest_cli.api.find_interactions import find_interactions

__version__ = "0.1.0"
__all__ = ["UserError", "explain", "find_interactions"]


def __getattr__(name: str) -> Any:
    # The functions load on first use, so that `dfest --help` does not pay for NumPy.
    if name in __all__:
        return getattr(import_module(f"dfest_cli.api.{name}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
