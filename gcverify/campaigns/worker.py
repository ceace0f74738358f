"""What a worker does. A request and its reply are JSON, and the reply is a file of the results."""

import json
import math
import os
import queue
import sys
import threading
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from gcverify.campaigns.jobs import Cell, Job
from gcverify.campaigns.order_store import OrderClaim, order_file_text
from gcverify.campaigns.pools import STOP
from gcverify.campaigns.seed_store import Bound, Seed, seed_file_text
from gcverify.core.budget import Progress, ProgressCallback
from gcverify.core.errors import InputError, Undecided, until_interrupted
from gcverify.delay.model import Trace
from gcverify.search.orders.search import search_order
from gcverify.search.seeds.search import search_seed


def request_for(job: Job) -> str:
    subject = job.subject
    arguments: dict[str, object] = {"seed": job.seed, "work": job.work}
    if isinstance(subject, Cell):
        arguments |= {"a": subject.a, "b": subject.b, "real": job.real, "confirm": job.confirm}
    else:
        problem, model = subject.problem, subject.model
        arguments |= {
            "workers": problem.workers,
            "load": problem.loads,
            "tasks": problem.tasks,
            "target": problem.target,
            "model": model.times.tolist() if isinstance(model, Trace) else model,
        }
    return json.dumps({"release": version("gcverify"), "run": job.run, "arguments": arguments})


def answer(request: str, is_stopped: Callable[[], bool] = lambda: False) -> str:
    """One line of JSON, with the text of a "file" or an "error".

    Once `is_stopped`, the search ends with its best so far, and the reply is marked "partial".
    """
    is_partial = False

    def stop_if_asked(_: Progress) -> None:
        nonlocal is_partial
        if not is_partial and is_stopped():
            is_partial = True
            raise KeyboardInterrupt

    try:
        reply = {"file": _search(**json.loads(request), progress=stop_if_asked)}
    except (InputError, Undecided) as error:
        reply = {"error": str(error)}
    except KeyboardInterrupt:
        reply = {"error": "the search was stopped before it had a result"}
    except Exception as error:  # One job's crash must not end the others.
        reply = {"error": f"the search crashed with {error!r}"}
    return json.dumps({**reply, "partial": is_partial})


def _search(release: str, run: str, arguments: dict[str, Any], progress: ProgressCallback) -> str:
    if release != version("gcverify"):
        raise InputError(f"the worker has gcverify {version('gcverify')}, not {release}")
    if "a" in arguments:
        found, _ = until_interrupted(search_seed, **arguments, progress=progress)
        assert found.exact is not None
        bound = Bound(found.lower_bound, found.bound_source, found.bound_confirmed, run)
        return seed_file_text(Seed(found.code, found.exact, run), bound, found.status)
    if not isinstance(arguments["model"], str):
        # Choosing among jobs by held-out rounds would fit those too, so none are held out.
        arguments |= {"model": Trace(arguments["model"]), "holdout": 0}
    result, _ = until_interrupted(search_order, **arguments, progress=progress)
    claim = OrderClaim(
        status=result.status,
        lower_bound=result.lower_bound if result.lower_bound < math.inf else 0.0,
        bound_source=result.bound_source,
        bound_confirmed=result.bound_confirmed,
        bound_recipe=run,
        recipe=run,
    )
    return order_file_text(result.order, result.delay, claim, {})


def serve() -> None:
    """Answer each line of standard input, and exit as soon as that closes, even in a search."""
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    stopped = threading.Event()

    def listen() -> None:
        for line in sys.stdin:
            if line.strip() == STOP:
                stopped.set()
            else:
                requests.put(line)
        os._exit(0)

    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    # A library's print must not pass for a reply.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    threading.Thread(target=listen, daemon=True).start()
    while True:
        print(answer(requests.get(), stopped.is_set), file=replies, flush=True)


if __name__ == "__main__":
    serve()
