"""A cached property that threads can share."""

import threading
from collections.abc import Callable
from typing import Any, cast


class once[T]:
    """Like `functools.cached_property`, but a second thread waits for the value that the first computes."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        name, values = self._compute.__name__, vars(instance)
        with values.setdefault(f"{name} lock", threading.Lock()):
            if name not in values:
                values[name] = self._compute(instance)
        return cast(T, values[name])
