"""Tests, intervals and verdicts. The unit is a session or a task, never a single probe or trial."""

from ppe_eval.stats.fisher import fisher_p, fisher_power, fisher_size
from ppe_eval.stats.intervals import (
    effect_interval,
    half_width,
    jackknife_error,
    ratio_interval,
    share_interval,
    wilson,
)
from ppe_eval.stats.permutation import holm, paired_p
from ppe_eval.stats.planning import detectable_effect, units_to_bound, units_to_detect
from ppe_eval.stats.verdicts import ALPHA, MARGIN, PairedTest, Score, Verdict, compare

__all__ = [
    "ALPHA",
    "MARGIN",
    "PairedTest",
    "Score",
    "Verdict",
    "compare",
    "detectable_effect",
    "effect_interval",
    "fisher_p",
    "fisher_power",
    "fisher_size",
    "half_width",
    "holm",
    "jackknife_error",
    "paired_p",
    "ratio_interval",
    "share_interval",
    "units_to_bound",
    "units_to_detect",
    "wilson",
]
