"""Where fits run: on this machine's cores, or on a Dask cluster. The tasks are the same."""

import logging
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from tabmill import limits
from tabmill.errors import TabmillError

_CONNECT_SECONDS = 6
_ITEMS_AHEAD = 16


class Pending(Protocol):
    def result(self) -> Any: ...


class Executor(Protocol):
    def submit(self, task: Callable[..., Any], *args: Any) -> Pending:
        """Start a task. An argument that is itself pending arrives as its result."""

    def share(self, value: Any) -> Any:
        """A stand-in to pass to tasks, so that a large value travels once."""


class Threads:
    """Estimators release the GIL, so threads fit in parallel and share each fold's arrays."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool = pool

    def submit(self, task: Callable[..., Any], *args: Any) -> Pending:
        # Tasks start in order, so the one that this waits for is always running or done.
        return self._pool.submit(
            lambda: task(*(arg.result() if isinstance(arg, Future) else arg for arg in args))
        )

    def share(self, value: Any) -> Any:
        return value


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def submit(self, task: Callable[..., Any], *args: Any) -> Pending:
        pending: Pending = self._client.submit(_single_threaded, task, *args, pure=False)
        return pending

    def share(self, value: Any) -> Any:
        # A task, unlike scattered data, is run again if the worker that holds it dies.
        return self._client.submit(_Sealed(value).open, pure=False)


class _Sealed:
    """Keeps Dask from looking inside a value for tasks."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value


def _single_threaded(task: Callable[..., Any], *args: Any) -> Any:
    threadpool_limits(1)  # For good: a worker's other threads are mid-task when this one ends.
    return task(*args)


@contextmanager
def open_executor(cluster: str | None = None, cores: int | None = None) -> Iterator[Executor]:
    """Every fit is single-threaded, so the number of cores does not change the model."""
    with threadpool_limits(1), ExitStack() as stack:
        if cluster:
            yield Cluster(_connect(cluster, stack))
            return
        # OpenMP's limit is set thread by thread.
        pool = ThreadPoolExecutor(
            cores or limits.cores(), initializer=threadpool_limits, initargs=(1, "openmp")
        )
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        yield Threads(pool)


def map_on(cluster: str, task: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """`map` in order on a cluster. The task travels once, and a few items wait ahead."""
    with open_executor(cluster) as executor:
        shared = executor.share(task)
        waiting: deque[Pending] = deque()
        for item in items:
            waiting.append(executor.submit(operator.call, shared, item))
            if len(waiting) > _ITEMS_AHEAD:
                yield waiting.popleft().result()
        yield from (pending.result() for pending in waiting)


def _connect(address: str, stack: ExitStack) -> Any:
    try:
        import distributed
    except ImportError:
        raise TabmillError("a cluster needs an extra: install tabmill[dask].") from None
    where: Any = address
    if address == "local":
        where = stack.enter_context(
            distributed.LocalCluster(  # type: ignore[no-untyped-call]
                n_workers=limits.cores(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address="127.0.0.1:0",
                silence_logs=logging.ERROR,
            )
        )
    try:
        client = stack.enter_context(distributed.Client(where, timeout=_CONNECT_SECONDS))  # type: ignore[no-untyped-call]
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise TabmillError(
            f'no Dask scheduler with a worker answers at "{address}" ({error}).'
        ) from None
    return client
