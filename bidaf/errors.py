"""The exceptions that mean "the user can fix this"."""

from collections.abc import Sequence
from numbers import Integral


class BidafError(ValueError):
    """A problem with the input or the settings. Commands show its message without a traceback."""


class HubUnreachable(BidafError):
    """A model is not in the cache, and the hub cannot be reached to get it."""


def require_count(name: str, value: int) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise BidafError(f"{name} must be a whole number, at least 1, not {value!r}.")


def some_of(names: Sequence[str], most: int = 10) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
