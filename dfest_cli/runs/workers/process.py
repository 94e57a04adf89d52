"""One worker process, which can be ended alone.

It is a plain subprocess. The pools of joblib and multiprocessing fall as a whole with one worker,
cannot end one task, and may not be started from inside another pool.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import Empty
from time import monotonic
from typing import Any

import cloudpickle

from dfest_cli.runs.workers import serving
from dfest_cli.runs.workers.packing import listen, send
from dfest_cli.runs.workers.task import CRASHED, THREAD_LIMITS, Event, Message, Packed

_DIED = "A worker died before it could start. Run with one job and no timeout to see the cause."
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {serving.__name__} import serve; serve()"


class Process:
    def __init__(self, threads: int) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=dict.fromkeys(THREAD_LIMITS, str(threads)) | dict(os.environ),
            start_new_session=True,  # Ctrl-C then reaches only dfest, which ends its workers.
        )
        self._task: Packed | None = None
        self._messages = listen(self._child.stdout, at_end=lambda: Message(Event.ENDED))

    def attempt(
        self, task: Packed, group: Sequence[Any], timeout: float | None
    ) -> Iterator[Message]:
        """Results and warnings. It ends early with `STOPPED` or `REFUSED` if the group does."""
        self._order(task, group)
        n_waiting = len(group)
        clock_start = None  # The clock starts anew for each result, once the task has loaded.
        while n_waiting:
            message = self._next_message(clock_start, timeout)
            if message.event in (Event.STARTED, Event.RESULT):
                clock_start = monotonic()
            if message.event is Event.RESULT:
                n_waiting -= 1
            if message.event is not Event.STARTED:
                yield message
            if message.event in (Event.STOPPED, Event.REFUSED):
                return

    def close(self) -> None:
        with suppress(OSError):
            if hasattr(os, "killpg") and self._child.returncode is None:
                # This also ends any process that the model has started.
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.kill()
        with suppress(OSError), self._child:
            pass  # Leaving the block closes the pipes, and waits.

    def _order(self, task: Packed, group: Sequence[Any]) -> None:
        new_task = None if task == self._task else task
        self._task = task
        # If the process is dead, the end of its messages will say so.
        with suppress(OSError):
            send(self._child.stdin, (new_task, cloudpickle.dumps(group)))

    def _next_message(self, clock_start: float | None, timeout: float | None) -> Message:
        seconds_left = None
        if timeout and clock_start is not None:
            seconds_left = max(0, clock_start + timeout - monotonic())
        try:
            message: Message = self._messages.get(timeout=seconds_left)
        except Empty:
            return Message(Event.STOPPED, f"it took longer than the timeout of {timeout:g} s")
        if message.event is not Event.ENDED:
            return message
        if clock_start is None:
            return Message(Event.REFUSED, _DIED)
        return Message(Event.STOPPED, CRASHED)
