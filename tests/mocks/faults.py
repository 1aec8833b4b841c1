"""Ways for any mock to misbehave. Append them to `Mock.faults`.

They count requests and wait for one another, so that a slow machine meets the same faults as a fast one.
"""

import threading
import time
from collections.abc import Callable
from itertools import count

from .server import Fault, Handler, Reply, Request

Filter = Callable[[Request], bool]
BUSY_SECONDS = 0.1  # How long a write takes, so that later ones can overlap too.
PATIENCE_SECONDS = 60


def is_write(request: Request) -> bool:
    return request.is_write


def method(name: str) -> Filter:
    return lambda request: request.method == name


def mentions(text: str) -> Filter:
    return lambda request: text.encode() in request.body


def first(times: int, when: Filter = is_write) -> Filter:
    seen = count()
    return lambda request: when(request) and next(seen) < times


def _only(when: Filter, fault: Fault) -> Fault:
    return lambda request, proceed: fault(request, proceed) if when(request) else proceed(request)


def refuse(reply: Reply, when: Filter = is_write) -> Fault:
    """Answers `reply`, and does nothing."""
    return _only(when, lambda request, proceed: reply)


def spoil_reply(reply: Reply, when: Filter = is_write) -> Fault:
    """Carries the request out, then answers `reply`."""

    def fault(request: Request, proceed: Handler) -> Reply:
        proceed(request)
        return reply

    return _only(when, fault)


def limit_concurrency(limit: int, reply: Reply, when: Filter = is_write) -> Fault:
    """Answers `reply`, and does nothing, while `limit` other requests are in progress."""
    slots, has_refused = threading.Semaphore(limit), threading.Event()

    def fault(request: Request, proceed: Handler) -> Reply:
        if not slots.acquire(blocking=False):
            has_refused.set()
            return reply
        try:
            has_refused.wait(PATIENCE_SECONDS)
            time.sleep(BUSY_SECONDS)
            return proceed(request)
        finally:
            slots.release()

    return _only(when, fault)


def global_revision(reply: Callable[[int], Reply], when: Filter = is_write) -> Fault:
    """All objects share one revision; a write is refused if another one finished during it."""
    revision, lock = 1, threading.Lock()
    arrivals, has_overlap = count(), threading.Event()

    def fault(request: Request, proceed: Handler) -> Reply:
        nonlocal revision
        seen = revision
        if next(arrivals):
            has_overlap.set()
        has_overlap.wait(PATIENCE_SECONDS)
        time.sleep(BUSY_SECONDS)
        with lock:
            if seen != revision:
                return reply(seen)
            revision += 1
            return proceed(request)

    return _only(when, fault)


def overlap(times: int, when: Filter = is_write) -> Fault:
    """Keeps the next requests waiting until that many are in progress at once."""
    barrier = threading.Barrier(times)

    def fault(request: Request, proceed: Handler) -> Reply:
        barrier.wait(PATIENCE_SECONDS)
        return proceed(request)

    return _only(first(times, when), fault)


class Stall:
    """Carries requests out, and keeps their answers back until `release`."""

    def __init__(self, when: Filter = is_write) -> None:
        self._when, self._reached, self._released = when, threading.Event(), threading.Event()

    def __call__(self, request: Request, proceed: Handler) -> Reply:
        reply = proceed(request)
        if self._when(request):
            self._reached.set()
            self._released.wait(PATIENCE_SECONDS)
        return reply

    def wait_until_reached(self) -> None:
        assert self._reached.wait(PATIENCE_SECONDS), "the request to stall never came"

    def release(self) -> None:
        self._released.set()


class OverlapMeter:
    """Makes writes slow, and remembers the most that were in progress at once."""

    def __init__(self) -> None:
        self.most = self._now = 0
        self._lock = threading.Lock()

    def __call__(self, request: Request, proceed: Handler) -> Reply:
        if request.is_write:
            self._add(1)
            time.sleep(BUSY_SECONDS)
            self._add(-1)
        return proceed(request)

    def _add(self, change: int) -> None:
        with self._lock:
            self._now += change
            self.most = max(self.most, self._now)
