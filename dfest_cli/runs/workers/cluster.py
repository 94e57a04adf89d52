"""Work on a Dask cluster. Each thread of a Dask worker runs a process of dfest's own.

So threads share no global state, and crashes and timeouts are handled as on one machine.
"""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock, Timer
from typing import Any, NamedTuple

import cloudpickle

from dfest_cli.errors import UserError, describe, require_extra
from dfest_cli.runs.workers.pool import Pool
from dfest_cli.runs.workers.task import CRASHED, OTHER_CODE, Event, Message, Packed

CONNECT_SECONDS = 10
POLL_SECONDS = 2
IDLE_SECONDS = 5  # Then a process on the cluster ends, whatever became of the command.


class Cluster:
    def __init__(self, address: str, timeout: float | None, remark: Callable[[str], None]) -> None:
        require_extra("distributed", "cluster", "--scheduler")
        from distributed import Client

        self._address = address
        self._timeout = timeout
        self._remark = remark
        # The client would log a traceback for faults that get a message of ours.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"--scheduler: no Dask scheduler answers at {address} ({describe(error)}). "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None

    def run(self, task: Packed, groups: Sequence[Sequence[Any]]) -> Iterator[Message]:
        # This function is nested and takes plain values, so that the scheduler needs no dfest.
        def on_worker(code: str, task: bytes, group: bytes, timeout: float | None) -> bytes:
            from dfest_cli.runs.workers.cluster import work_on

            return work_on(code, task, group, timeout)

        finished: SimpleQueue[Any] = SimpleQueue()
        submitted = {}
        for group in groups:
            arguments = task.code, task.task, pickle.dumps(group), self._timeout
            future = self._client.submit(on_worker, *arguments, pure=False)
            future.add_done_callback(finished.put)
            # The future is kept too, since Dask cancels one that nobody holds.
            submitted[future.key] = future, group
        while submitted:
            future, group = submitted.pop(self._next_finished(finished).key)
            yield from self._messages_of(future, group)

    def close(self) -> None:
        with suppress(OSError):
            self._client.close()

    def _next_finished(self, finished: "SimpleQueue[Any]") -> Any:
        has_said_so = False
        while True:
            with suppress(Empty):
                return finished.get(timeout=POLL_SECONDS)
            try:
                if self._client.status != "running":
                    raise self._scheduler_lost()
                has_workers = has_said_so or self._client.nthreads()
            except (CancelledError, OSError):
                raise self._scheduler_lost() from None
            if not has_workers:
                self._remark(f"Waiting: {self._address} has no worker. Start one: dask worker ...")
                has_said_so = True

    def _messages_of(self, future: Any, group: Sequence[Any]) -> list[Message]:
        from distributed import KilledWorker

        try:
            return list(pickle.loads(future.result()))
        except KilledWorker:
            # Dask has already tried the group on other workers.
            return [Message(Event.LOST, (item, CRASHED)) for item in group]
        except (CancelledError, OSError):
            raise self._scheduler_lost() from None
        except Exception as error:
            raise UserError(f"{OTHER_CODE} It gave {describe(error)}") from None

    def _scheduler_lost(self) -> UserError:
        return UserError(
            f"--scheduler: the Dask scheduler at {self._address} was lost. Finished work is kept: "
            "start it again, and repeat the command without --fresh."
        )


class _Idle(NamedTuple):
    timeout: float | None
    retirement: Timer


_idle: dict[Pool, _Idle] = {}
_lock = Lock()


def work_on(code: str, task: bytes, group: bytes, timeout: float | None) -> bytes:
    """Runs on a Dask worker, and gives the group's messages."""
    pool = _take_idle_pool(timeout) or Pool(1, timeout, threads_each=1)
    messages = list(pool.run(Packed(code, task), [pickle.loads(group)]))
    _keep_for_a_while(pool, timeout)
    return bytes(cloudpickle.dumps(messages))


def _take_idle_pool(timeout: float | None) -> Pool | None:
    with _lock:
        for pool, idle in _idle.items():
            if idle.timeout == timeout:
                idle.retirement.cancel()
                del _idle[pool]
                return pool
    return None


def _keep_for_a_while(pool: Pool, timeout: float | None) -> None:
    """Its process has loaded the task, which the next group will need too."""

    def retire() -> None:
        with _lock:
            if _idle.pop(pool, None):
                pool.close()

    with _lock:
        _idle[pool] = _Idle(timeout, Timer(IDLE_SECONDS, retire))
        _idle[pool].retirement.start()
