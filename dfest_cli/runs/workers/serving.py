"""The life of a worker process. It ends with its parent, however that ends."""

import ctypes
import os
import pickle
import signal
import sys
import warnings
from typing import Any, BinaryIO

from dfest_cli.errors import Outage, UserError
from dfest_cli.runs.workers.packing import listen, send, unpacked
from dfest_cli.runs.workers.task import Event, Message

_PR_SET_PDEATHSIG = 1
_STDIN, _STDOUT, _STDERR = 0, 1, 2


def serve() -> None:
    """Each order is a group of items, with a new task or with None for the same one."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # This holds even while compiled code keeps Python from running.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    incoming, outgoing = _private_pipes()
    orders = listen(incoming, at_end=lambda: os._exit(0))

    def forward(text: Any, category: Any, filename: str, lineno: int, *_: Any, **__: Any) -> None:
        send(outgoing, Message(Event.WARNING, (str(text), category, filename, lineno)))

    warnings.showwarning = forward  # type: ignore[assignment]
    try:
        while True:
            new_task, group = orders.get()
            if new_task is not None:
                task = unpacked(new_task)
            send(outgoing, Message(Event.STARTED))
            for result in task.do(pickle.loads(group)):
                sys.stdout.flush()
                send(outgoing, Message(Event.RESULT, result))
    except UserError as error:
        send(outgoing, Message(Event.REFUSED, str(error)))
    except Outage as outage:
        send(outgoing, Message(Event.REFUSED, outage))


def _private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Moves the pipes off the standard streams, so that a model's prints stay out of them."""
    incoming = os.fdopen(os.dup(_STDIN), "rb")
    outgoing = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    return incoming, outgoing
