"""Worker processes on this machine. An item that crashes one, or takes too long, fails alone."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from queue import SimpleQueue
from threading import Lock
from typing import Any

from dfest_cli.runs.workers.process import Process
from dfest_cli.runs.workers.task import Event, Message, Packed

PIECES = 12  # A group that stopped is split in this many, so three rounds find one row in 128.


class Pool:
    """Each of its threads gives one group at a time to a process, and waits for the results."""

    def __init__(self, size: int, timeout: float | None, threads_each: int) -> None:
        self._timeout = timeout
        self._threads_each = threads_each
        self._threads = ThreadPoolExecutor(size)
        self._lock = Lock()
        self._all: list[Process] = []
        self._idle: list[Process] = []
        self._is_closed = False

    def run(self, task: Packed, groups: Sequence[Sequence[Any]]) -> Iterator[Message]:
        messages: SimpleQueue[Message | None] = SimpleQueue()  # None marks the end of a group.

        def see_through(group: Sequence[Any]) -> None:
            try:
                for message in self._work_through(task, group):
                    messages.put(message)
            except OSError as error:
                why = f"A worker did not start ({error}). Use fewer jobs."
                messages.put(Message(Event.REFUSED, why))
            finally:
                messages.put(None)

        futures = [self._threads.submit(see_through, group) for group in groups]
        for _ in groups:
            yield from iter(messages.get, None)
        for future in futures:
            future.result()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._all:
            process.close()
        self._threads.shutdown(cancel_futures=True)

    def _work_through(self, task: Packed, group: Sequence[Any]) -> Iterator[Message]:
        process = self._idle_process()
        if process is None:
            return
        n_done = 0
        for message in process.attempt(task, group, self._timeout):
            if message.event is Event.STOPPED:
                process.close()
                yield from self._find_cause(task, group[n_done:], message.content)
                return
            if message.event is Event.RESULT:
                n_done += 1
            yield message
        if n_done == len(group):
            self._idle.append(process)

    def _find_cause(self, task: Packed, unfinished: Sequence[Any], why: str) -> Iterator[Message]:
        if len(unfinished) == 1:
            yield Message(Event.LOST, (unfinished[0], why))
            return
        size = ceil(len(unfinished) / PIECES)
        for start in range(0, len(unfinished), size):
            yield from self._work_through(task, unfinished[start : start + size])

    def _idle_process(self) -> Process | None:
        """None once the pool is closed."""
        with self._lock:
            if self._is_closed:
                return None
            if self._idle:
                return self._idle.pop()
            self._all.append(Process(self._threads_each))
            return self._all[-1]
