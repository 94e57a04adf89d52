"""Runs independent work here, on joblib's processes, or on a Dask cluster."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from multiprocessing import parent_process
from typing import Generic, TypeVar

from dfest_cli.errors import UserError, describe, require_extra

Item = TypeVar("Item")
Result = TypeVar("Result")
CRASHED = "its worker process died, as after a crash in compiled code or running out of memory"


@dataclass(frozen=True)
class Work(Generic[Item, Result]):
    """`do` must not raise. `lost` gives the result of an item that killed its worker."""

    do: Callable[[Item], Result]
    lost: Callable[[Item, str], Result]

    def run(
        self, groups: Sequence[Sequence[Item]], jobs: int = 1, scheduler: str | None = None
    ) -> Iterator[Result]:
        """Results as they finish. The items of a group stay on one worker, to share its caches."""
        if not groups:
            return iter(())
        if scheduler:
            return self._on_dask(groups, scheduler)
        if jobs == 1:
            return (self.do(item) for group in groups for item in group)
        return self._on_joblib(groups, jobs)

    def _on_joblib(self, groups: Sequence[Sequence[Item]], jobs: int) -> Iterator[Result]:
        from joblib import Parallel, delayed

        waiting = dict(enumerate(groups))
        while waiting:
            tasks = [delayed(_do_group_in_child)(self.do, *entry) for entry in waiting.items()]
            try:
                for number, results in Parallel(jobs, return_as="generator_unordered")(tasks):
                    del waiting[number]
                    yield from results
            except BrokenExecutor:
                # A dead worker takes the pool down. Run those in flight alone, to find the cause.
                for number in list(waiting)[: 2 * jobs]:
                    for item in waiting.pop(number):
                        try:
                            yield from Parallel(jobs)([delayed(self.do)(item)])
                        except BrokenExecutor:
                            yield self.lost(item, CRASHED)

    def _on_dask(self, groups: Sequence[Sequence[Item]], scheduler: str) -> Iterator[Result]:
        require_extra("distributed", "cluster", "--scheduler")
        from distributed import Client, KilledWorker, as_completed

        try:
            client = Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"--scheduler: no Dask scheduler answers at {scheduler} ({describe(error)}). "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None
        with client:
            futures = as_completed(loop=client.loop)
            submitted = {}

            def submit(group: Sequence[Item]) -> None:
                future = client.submit(_do_group, self.do, 0, group, pure=False)
                submitted[future.key] = group
                futures.add(future)

            for group in groups:
                submit(group)
            for future in futures:
                group = submitted.pop(future.key)
                try:
                    yield from future.result()[1]
                except KilledWorker:  # Dask has already tried it on other workers
                    if len(group) == 1:
                        yield self.lost(group[0], CRASHED)
                    for item in group if len(group) > 1 else ():
                        submit([item])
                except Exception as error:
                    yield from (self.lost(item, describe(error)) for item in group)


def _do_group(
    do: Callable[[Item], Result], number: int, group: Sequence[Item]
) -> tuple[int, list[Result]]:
    return number, [do(item) for item in group]


def _do_group_in_child(
    do: Callable[[Item], Result], number: int, group: Sequence[Item]
) -> tuple[int, list[Result]]:
    """Ctrl-C reaches every process. The parent ends its workers, which would print tracebacks."""
    if parent_process() is not None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return _do_group(do, number, group)
