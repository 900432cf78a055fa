"""How long work tells its caller how far it is."""

from collections.abc import Callable

type ProgressCallback = Callable[[int, int], None]  # takes the number done, and the total
