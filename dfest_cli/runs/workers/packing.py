"""Gets a task, and messages, from one process to another."""

import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any

import cloudpickle
import numpy as np

from dfest_cli.errors import UserError, describe
from dfest_cli.runs.storage.provenance import code_digest
from dfest_cli.runs.workers.task import OTHER_CODE, Packed, Task


def packed(task: Task[Any, Any]) -> Packed:
    """With it go the global settings that can change a model's answers."""
    sklearn_config = sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None
    try:
        content = cloudpickle.dumps((task, sklearn_config, np.geterr(), warnings.filters))
    except Exception as error:
        raise _unsendable(error) from None
    return Packed(code_digest("."), content)


def unpacked(packed: Packed) -> Task[Any, Any]:
    """The task, loaded, in a process that now has the sender's global settings."""
    if packed.code != code_digest("."):
        raise UserError(OTHER_CODE)
    try:
        content, sklearn_config, numpy_errors, warning_filters = pickle.loads(packed.task)
        task: Task[Any, Any] = content
        if sklearn_config is not None:
            import_module("sklearn").set_config(**sklearn_config)
        task.load()
    except UserError:
        raise
    except Exception as error:
        raise _unsendable(error) from None
    np.seterr(**numpy_errors)
    warnings.resetwarnings()
    warnings.filters.extend(warning_filters)  # type: ignore[attr-defined]
    return task


def send(pipe: Any, message: object) -> None:
    pipe.write(cloudpickle.dumps(message))
    pipe.flush()


def listen(pipe: Any, at_end: Callable[[], object]) -> "SimpleQueue[Any]":
    """A queue that fills with what comes through the pipe, and last with what `at_end` gives."""
    messages: SimpleQueue[Any] = SimpleQueue()

    def read() -> None:
        # The pipe may close in the middle of a message, and then any error is possible.
        with suppress(Exception):
            while True:
                messages.put(pickle.load(pipe))
        messages.put(at_end())

    Thread(target=read, daemon=True).start()
    return messages


def _unsendable(error: Exception) -> UserError:
    return UserError(
        f"The model cannot be sent to workers ({describe(error)}). Use one job and no timeout, or "
        "define it in a module that they can import."
    )
