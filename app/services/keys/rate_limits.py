"""A token bucket for each key that has a rate limit."""

import math
import threading
import time

from app.errors import AppError, Problem
from app.services.keys.access import Caller

MINUTE = 60


class RateLimits:
    """Each process counts by itself, so that a request needs no write."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._full_at: dict[str, float] = {}

    def count(self, caller: Caller) -> None:
        if not (limit := caller.requests_per_minute):
            return
        with self._lock:
            now = time.monotonic()
            debt = max(self._full_at.get(caller.actor, now) - now, 0) + MINUTE / limit
            if debt > MINUTE:
                raise AppError(
                    Problem.RATE_LIMITED,
                    f"This key may make {limit} requests a minute. Wait, and try again.",
                    retry_after=math.ceil(debt - MINUTE),
                )
            self._full_at[caller.actor] = now + debt
