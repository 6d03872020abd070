"""What noisy rounds say about the ratio of two programs' figures."""

import math
import statistics
from dataclasses import dataclass, field

CUT_SHARE = 0.2  # of the rounds, at each end
CLEAR_ERRORS = 3


def trimmed_mean(figures: list[float]) -> tuple[float, float]:
    """With its standard error, by Tukey and McLaughlin. A neighbour's load may put the figures in two
    clusters, between which a median would jump."""
    cut = int(CUT_SHARE * len(figures))
    kept = sorted(figures)[cut : len(figures) - cut]
    clamped = [kept[0]] * cut + kept + [kept[-1]] * cut
    return statistics.mean(kept), statistics.stdev(clamped) * math.sqrt(len(figures)) / len(kept)


@dataclass
class Rounds:
    lower_is_better: bool
    ours: list[float] = field(default_factory=list)
    reference: list[float] = field(default_factory=list)

    def ratio(self) -> tuple[float, float]:
        """With its standard error. Higher is better."""
        (own, own_error), (base, base_error) = trimmed_mean(self.ours), trimmed_mean(self.reference)
        ratio = base / own if self.lower_is_better else own / base
        return ratio, ratio * math.hypot(own_error / own, base_error / base)

    def is_clear_of(self, target: float) -> bool:
        """On either side of it. The error of few rounds is itself unsure, so Student's t widens it."""
        ratio, error = self.ratio()
        freedom = len(self.ours) * (1 - 2 * CUT_SHARE) - 1
        factor = CLEAR_ERRORS + (CLEAR_ERRORS**3 + CLEAR_ERRORS) / (4 * freedom)
        return abs(ratio - target) > factor * error
