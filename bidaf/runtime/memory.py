"""The states of the passages that were last read, so that further questions about them do not encode them again."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar

from torch import Tensor

type Encode = Callable[[Tensor], Tensor]  # from (texts, tokens) ids, padded with -1, to (texts, tokens, width)

_MOST_BYTES = 100_000_000


class RecentStates:
    """For one network whose weights no longer change. Threads may share it."""

    def __init__(self) -> None:
        self._states: OrderedDict[bytes, Tensor] = OrderedDict()
        self._bytes, self._lock = 0, threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return RecentStates, ()  # a copy, as for another process, starts empty

    def encoded(self, encode: Encode, ids: Tensor) -> Tensor:
        rows = ids.cpu().numpy()
        keys, lengths = [row[row >= 0].tobytes() for row in rows], (rows >= 0).sum(1).tolist()
        with self._lock:
            states = {key: self._states[key] for key in keys if key in self._states}
        if new := {key: row for row, key in enumerate(keys) if key not in states}:
            fresh = encode(ids[[*new.values()]])
            states |= {key: each[: lengths[row]].clone() for (key, row), each in zip(new.items(), fresh, strict=True)}
        self._keep(states)
        if len(new) == len(keys):
            return fresh
        padded = states[keys[0]].new_zeros(*ids.shape, states[keys[0]].shape[1])
        for row, key in enumerate(keys):
            padded[row, : lengths[row]] = states[key]
        return padded

    def _keep(self, states: dict[bytes, Tensor]) -> None:
        with self._lock:
            for key, each in states.items():
                self._bytes += each.nbytes * (self._states.pop(key, None) is None)
                self._states[key] = each
            while self._bytes > _MOST_BYTES:
                self._bytes -= self._states.popitem(last=False)[1].nbytes


recent_states: ContextVar[RecentStates | None] = ContextVar("recent_states", default=None)  # set while answering


def encoded_once(encode: Encode, ids: Tensor) -> Tensor:
    memory = recent_states.get()
    return memory.encoded(encode, ids) if memory else encode(ids)
