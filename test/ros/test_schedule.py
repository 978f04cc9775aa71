"""A node's chores, on a clock that the test turns."""

from types import SimpleNamespace

import pytest

from velocity_kinematics.ros import schedule


@pytest.mark.parametrize("wake_period", [0.001, 0.02, 1.0])
@pytest.mark.parametrize("has_time", [True, False])
def test_each_chore_keeps_its_rate_however_often_and_busy_the_node_wakes(monkeypatch, wake_period, has_time):
    now, counts = 0.0, {5: [], 20: [], 200: []}
    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda: now))
    chores = schedule.Schedule()
    for rate, calls in counts.items():
        chores.every(1 / rate, lambda calls=calls: calls.append(now))
    while now < 10.0:
        now = min(now + wake_period, chores.deadline)
        chores.run(until=now + has_time)
    for rate, calls in counts.items():
        assert len(calls) == pytest.approx(10 * rate, abs=1.5)
