"""Pulumi's host serves four calls at a time, whatever `--parallel` says. This lifts that limit."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

_WORKERS = 1024


def widen_pool() -> bool:
    """Raise the limit of the thread pool that runs the calling thread. Return whether that worked.

    This uses private attributes. If a Python release changes them, the provider still works, four calls at a time.
    """
    with suppress(AttributeError, IndexError, TypeError):
        pool = threading.current_thread()._args[0]()  # type: ignore[attr-defined]
        if isinstance(pool, ThreadPoolExecutor) and pool._max_workers:
            pool._max_workers = max(pool._max_workers, _WORKERS)
            # Calls that are queued already need a thread each. Submitting empty work would start threads too, but
            # before Python 3.12 each such item leaves the pool believing in one idle thread too many.
            with pool._shutdown_lock:
                for _ in range(pool._work_queue.qsize()):
                    pool._adjust_thread_count()
            return True
    return False
