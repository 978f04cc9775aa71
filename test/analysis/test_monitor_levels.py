import numpy as np
import pytest

from velocity_kinematics import InputError
from velocity_kinematics.analysis.monitor import Level, MonitorSettings, RateEstimate


def test_a_level_begins_at_its_threshold_and_ends_a_fifth_above_it():
    settings, level, levels = MonitorSettings(warn_threshold=0.1, error_threshold=0.01), Level.OK, []
    for margin in (0.11, 0.099, 0.11, 0.011, 0.009, 0.011, 0.013, 0.119, 0.121, 0.11, 0.0, 0.11, 1.0):
        level = settings.level(margin, level)
        levels.append(level.name[0])
    assert "".join(levels) == "OWWWEEWWOOEWO"


def test_swapped_thresholds_are_refused():
    with pytest.raises(InputError, match="must not be above warn_threshold"):
        MonitorSettings(warn_threshold=0.001)


def test_a_missing_rate_comes_from_differences_and_a_huge_one_is_cut():
    estimate, reported = RateEstimate(3), np.array([np.nan, 0.5, 1e300])
    assert estimate.update(np.zeros(3), reported, 1.0).tolist() == [0, 0.5, 1000]
    for _ in range(2):  # Drawn twice before the next state arrives.
        assert estimate.update(np.ones(3), reported, 1.5).tolist() == [2, 0.5, 1000]
