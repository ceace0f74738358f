"""What a campaign needs of its workers, and the local processes that are the default."""

import os
import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakKeyDictionary

STOP = "stop"
"""In place of a request: the line that asks a local worker for its best so far."""
_ATTEMPTS = 3


class Pending(Protocol):
    def done(self) -> bool: ...

    def result(self) -> object: ...


class Pool(Protocol):
    def capacity(self) -> int:
        """How many jobs can run at once. Raises `Undecided` if none ever will again."""

    def submit(self, request: str) -> Pending: ...

    def abandon(self, pending: Pending) -> None:
        """Stop one job, and take no reply from it."""

    def interrupt(self) -> None:
        """Ask the running jobs to end with their best so far, without waiting for them."""

    def close(self) -> None:
        """Stop the running jobs, without waiting for them."""


@dataclass
class _Errand:
    request: str
    process: "subprocess.Popen[str] | None" = None
    is_abandoned: bool = False


class LocalPool:
    """Processes that start when needed, are replaced when lost, and end with this one.

    `multiprocessing` would run the caller's script again, and leave orphans after a kill.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = ThreadPoolExecutor(size)
        self._idle: queue.SimpleQueue[subprocess.Popen[str]] = queue.SimpleQueue()
        self._started: dict[subprocess.Popen[str], threading.Lock] = {}
        """Each with the lock on its standard input."""
        self._errands: WeakKeyDictionary[Pending, _Errand] = WeakKeyDictionary()
        self._lock = threading.Lock()
        self._is_closed = False

    def capacity(self) -> int:
        return self._size

    def submit(self, request: str) -> Pending:
        errand = _Errand(request)
        pending = self._threads.submit(self._ask, errand)
        self._errands[pending] = errand
        return pending

    def abandon(self, pending: Pending) -> None:
        errand = self._errands[pending]
        errand.is_abandoned = True
        if errand.process is not None:
            errand.process.kill()

    def interrupt(self) -> None:
        for process in list(self._started):
            # A pipe is full while its worker starts, or hangs, with a long request unread.
            threading.Thread(target=self._tell, args=(process, STOP), daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._started:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._started:
            with suppress(OSError), process:  # This closes its pipes and waits for it.
                pass

    def _ask(self, errand: _Errand) -> str:
        for attempt in range(_ATTEMPTS):
            try:
                process = self._start() if attempt else self._idle.get_nowait()
            except queue.Empty:
                process = self._start()
            errand.process = process
            if errand.is_abandoned:
                self._idle.put(process)
                break
            self._tell(process, errand.request)
            assert process.stdout
            with suppress(OSError):
                reply: str = process.stdout.readline()
                if reply.endswith("\n"):
                    self._idle.put(process)
                    return reply
        raise ChildProcessError(f"{_ATTEMPTS} workers in turn died on this job")

    def _tell(self, process: "subprocess.Popen[str]", line: str) -> None:
        """A dead worker shows by giving no reply."""
        with self._started[process], suppress(OSError, ValueError):
            print(line, file=process.stdin, flush=True)

    def _start(self) -> "subprocess.Popen[str]":
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        with self._lock:
            if self._is_closed:
                raise ChildProcessError("the campaign has stopped")
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "gcverify.campaigns.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": search_path},
                start_new_session=True,  # Ctrl-C is for the campaign to handle.
            )
            self._started[process] = threading.Lock()
        return process
