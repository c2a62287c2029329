"""A row's results over its seeds, and what they say of the published claims."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bidaf.data import Example
from bidaf.evaluation.intervals import interval
from bidaf.settings.setups import RowSettings


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


class Outcome(NamedTuple):
    """Of one seed."""

    f1: list[float]  # of each question, from 0 to 100
    scores: Mapping[str, float]


@dataclass(frozen=True)
class Row:
    key: str  # by which other rows name it
    name: str
    published: RowSettings
    examples: Sequence[Example]
    outcomes: Sequence[Outcome]
    selected_on_report: bool

    @property
    def scores(self) -> dict[str, float]:
        """Means over the seeds."""
        shared = [key for key in self.outcomes[0].scores if all(key in each.scores for each in self.outcomes)]
        return {key: fmean(each.scores[key] for each in self.outcomes) for key in shared}

    @property
    def spread(self) -> float | None:
        """The standard deviation of F1 between seeds."""
        return float(self._grades.mean(1).std(ddof=1)) if len(self.outcomes) > 1 else None

    @property
    def f1(self) -> Estimate:
        return self._estimate(self._grades)

    def gain_over(self, other: Row) -> Estimate | None:
        """Paired by question and by seed. None if the two were not asked the same questions."""
        return self._estimate(self._grades - other._grades) if self.examples == other.examples else None

    @property
    def _grades(self) -> np.ndarray:
        return np.array([each.f1 for each in self.outcomes])

    def _estimate(self, values: np.ndarray) -> Estimate:
        return Estimate(float(values.mean()), *interval(self.examples, values))


class Claim(NamedTuple):
    text: str
    row: Row
    rival: Row
    gain: Estimate

    @property
    def published_gain(self) -> float | None:
        ours, theirs = self.row.published.f1, self.rival.published.f1
        return None if ours is None or theirs is None else ours - theirs

    @property
    def verdict(self) -> str:
        return "holds" if self.gain.low > 0 else "reversed" if self.gain.high < 0 else "cannot tell"


def claims(rows: Sequence[Row]) -> Iterator[Claim]:
    """Those whose two rows have both been run."""
    by_key = {row.key: row for row in rows}
    for row in rows:
        for key, text in row.published.beats.items():
            if (rival := by_key.get(key.lower())) and (gain := row.gain_over(rival)):
                yield Claim(text, row, rival, gain)
