"""Does a task's items here, in other processes, or on a Dask cluster, with the same results."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from dfest_cli.errors import Outage, UserError
from dfest_cli.runs.workers.task import Event, Item, Result, Task

if TYPE_CHECKING:
    from dfest_cli.runs.workers.cluster import Cluster
    from dfest_cli.runs.workers.pool import Pool


def _say_nothing(text: str) -> None:
    pass


@dataclass
class Workers:
    """Inside its `with` block each warning is shown once. After it, no worker is left."""

    jobs: int = 1
    timeout: float | None = None
    scheduler: str | None = None
    remark: Callable[[str], None] = _say_nothing

    def __enter__(self) -> Self:
        self._closing = ExitStack()
        self._closing.enter_context(warnings.catch_warnings())
        show = warnings.showwarning
        shown = set()

        def show_once(message: Any, *place: Any, **more: Any) -> None:
            if str(message) not in shown:
                shown.add(str(message))
                show(message, *place, **more)

        warnings.showwarning = show_once
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.close()

    def run(self, task: Task[Item, Result], groups: Sequence[Sequence[Item]]) -> Iterator[Result]:
        """Results as they finish. A group stays on one worker, to share its calls or caches."""
        if not groups:
            return
        if self.jobs > 1 or self.timeout or self.scheduler:
            yield from self._run_elsewhere(task, groups)
            return
        task.load()
        for group in groups:
            yield from task.do(group)

    def _run_elsewhere(
        self, task: Task[Item, Result], groups: Sequence[Sequence[Item]]
    ) -> Iterator[Result]:
        from dfest_cli.runs.workers.packing import packed

        for event, content in self._backend.run(packed(task), groups):
            if event is Event.RESULT:
                yield content
            elif event is Event.LOST:
                yield task.lost(*content)
            elif event is Event.WARNING:
                warnings.showwarning(*content)
            else:
                raise content if isinstance(content, Outage) else UserError(content)

    @cached_property
    def _backend(self) -> "Pool | Cluster":
        from dfest_cli.runs.workers.cluster import Cluster
        from dfest_cli.runs.workers.pool import Pool

        backend: Pool | Cluster
        if self.scheduler:
            backend = Cluster(self.scheduler, self.timeout, self.remark)
        else:
            threads_each = max(1, (os.cpu_count() or 1) // self.jobs)
            backend = Pool(self.jobs, self.timeout, threads_each)
        self._closing.callback(backend.close)
        return backend
