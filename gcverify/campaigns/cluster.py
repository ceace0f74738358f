"""Workers on an existing Dask cluster. Dask itself gives a lost worker's job to another."""

import logging
import time
from contextlib import suppress

from gcverify.budget import Progress
from gcverify.campaigns.pools import Pending
from gcverify.campaigns.worker import answer
from gcverify.errors import InputError, Undecided, quoted

_SECONDS_TO_CONNECT = 10.0
_SECONDS_TO_CLOSE = 2.0
_SECONDS_BETWEEN_COUNTS = 1.0


class ClusterPool:
    def __init__(self, address: str, most_seconds: float) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "a scheduler needs Dask, which is optional: pip install 'dask[distributed]'"
            ) from None
        if not (isinstance(address, str) and address.strip()):
            raise InputError("the scheduler needs an address, such as tcp://127.0.0.1:8786")
        seconds = min(_SECONDS_TO_CONNECT, max(most_seconds, 1.0))
        try:
            self._client = Client(address, timeout=seconds, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"no Dask scheduler answers at {quoted(address, 80)}: {error}"
            ) from None
        self._threads = 0
        self._next_count = 0.0

    def capacity(self) -> int:
        lost = Undecided("the connection to the scheduler was lost")
        if self._client.status != "running":
            raise lost
        if time.monotonic() >= self._next_count:
            try:
                self._threads = sum(self._client.nthreads().values())
            except (OSError, RuntimeError, AttributeError):  # The last, if it closes meanwhile.
                raise lost from None
            self._next_count = time.monotonic() + _SECONDS_BETWEEN_COUNTS
        return self._threads

    def submit(self, request: str) -> Pending:
        pending: Pending = self._client.submit(search_job, request, pure=False)
        return pending

    def close(self) -> None:
        # Closing a client that is trying to reconnect makes Dask log a harmless traceback.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            with suppress(OSError):
                self._client.close(timeout=_SECONDS_TO_CLOSE)
        finally:
            log.disabled = was_disabled


def search_job(request: str) -> str:
    """Runs on a worker. Dask cannot stop a thread, so the search looks out for a cancellation."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(_: Progress) -> None:
        if task.state == "cancelled":
            # `Undecided` would only cut the search short, and it could pass for a finished job.
            raise RuntimeError("the job was cancelled")

    return answer(request, stop_if_cancelled)
