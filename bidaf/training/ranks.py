"""The processes that torchrun starts for one run. Each takes a share of the work, and the first one writes."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed, nn

from bidaf.errors import BidafError


@dataclass(frozen=True)
class Ranks:
    """This process's place among them. Every rank must make the same calls, in the same order."""

    own: int
    count: int

    @property
    def leads(self) -> bool:
        return self.own == 0

    @property
    def share(self) -> slice:
        """Dealt out like cards, so that shares of a sorted batch cost the same."""
        return slice(self.own, None, self.count)

    def gathered_rows(self, rows: Tensor, total: int) -> Tensor:
        """Every rank's share of `total` rows, back in their order."""
        if self.count == 1:
            return rows
        whole = rows.new_zeros(total, *rows.shape[1:])
        whole[self.share] = rows
        distributed.all_reduce(whole)
        return whole

    def gathered_items(self, items: Sequence[Any]) -> list[Any]:
        """The same, for objects."""
        shares = [items] * self.count
        if self.count > 1:
            distributed.all_gather_object(shares, items)
        return [shares[place % self.count][place // self.count] for place in range(sum(map(len, shares)))]

    def highest(self, number: int) -> int:
        """Of every rank's number."""
        return int(self.gathered_rows(torch.tensor([number]), self.count).max())

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier()

    def copy_from_lead(self, module: nn.Module) -> None:
        if self.count > 1:
            for weight in module.parameters():
                distributed.broadcast(weight.detach(), 0)


ALONE = Ranks(0, 1)


@contextmanager
def joined() -> Iterator[Ranks]:
    """Meets the other ranks, if torchrun started this process."""
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        yield ALONE
        return
    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo")
    ranks = Ranks(distributed.get_rank(), distributed.get_world_size())
    if not ranks.leads:
        logging.getLogger("bidaf").setLevel(logging.ERROR)
    try:
        yield ranks
    except RuntimeError as error:
        if "gloo" not in str(error):  # its errors have no class of their own
            raise
        raise BidafError(f"Rank {ranks.own} lost contact with another. Earlier checkpoints are intact.") from error
    finally:
        distributed.destroy_process_group()
