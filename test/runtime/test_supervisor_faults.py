"""Each fault brakes within the acceleration limit, says why, is logged once, and recovers with no jump."""

from dataclasses import replace

import numpy as np
import pytest
from servo_rig import REAL_ARM, START, Rig, twist

from velocity_kinematics import InputError, Status, TwistCommand
from velocity_kinematics.contact.reports import NOTICE_TIME, Fault, FaultLog, Report
from velocity_kinematics.runtime.outputs.settings import OUTPUTS

SIDEWAYS = twist((0, 0.15, 0))
WITHIN_LIMIT = 1 + 1e-6
each_output = pytest.mark.parametrize("output", OUTPUTS)


def moving(output="trajectory", **settings):
    rig = Rig(output=output, **settings)
    rig.run(0.3, SIDEWAYS)
    assert rig.report == Report(Status.OK, "", 1.0)
    return rig


def logged(rig):
    log = FaultLog()
    return [each.status for at, each in enumerate(rig.reports) if log.is_news(each, at * rig.period)]


def largest_step(rig):
    return np.abs(np.diff(rig.path, axis=0)).max()


def assert_recovers(rig):
    before = rig.tool[:3, 3]
    rig.forget()
    rig.run(0.5, twist((0, -0.1, 0)))
    assert rig.report.status is Status.OK
    assert before[1] - rig.tool[1, 3] > 0.02
    assert largest_step(rig) < 0.5 * rig.period
    assert rig.hardest_acceleration() <= WITHIN_LIMIT


def commands_stop(rig):
    rig.run(0.5)


def joint_states_stop(rig, reported=0):
    report = rig.report_state
    rig.report_state = lambda q: rig.states.update(rig.names[:reported], q[:reported], (), rig.now)
    rig.run(0.7, SIDEWAYS)
    rig.report_state = report


def one_joint_state_stops(rig):
    joint_states_stop(rig, reported=5)


def frame_is_unknown(rig):
    rig.run(0.4, twist((0, 0.15, 0), frame="nowhere"))


def transform_is_stale(rig):
    rig.surroundings.transforms["cart"] = "base_link", lambda _: np.eye(4), rig.now
    rig.run(0.9, twist((0, 0.15, 0), frame="cart"))


def command_is_invalid(rig):
    rig.run(0.4, lambda: rig.supervisor.fail(Report(Status.INVALID_COMMAND, "NaN")))


def clock_pauses(rig):
    rig.stop_clock(0.4)
    assert rig.report.status is Status.CLOCK
    rig.run(0.4)


def pause_and_resume(rig):
    rig.supervisor.pause(True)
    rig.run(0.4, SIDEWAYS)
    rig.supervisor.pause(False)


FAULTS = [
    (commands_stop, Status.COMMAND_TIMEOUT, "TwistRequest"),
    (joint_states_stop, Status.NO_JOINT_STATES, "joint1, joint2, joint3, joint4, joint5, joint6"),
    (one_joint_state_stops, Status.NO_JOINT_STATES, "joint6"),
    (frame_is_unknown, Status.UNKNOWN_FRAME, "'nowhere'"),
    (transform_is_stale, Status.STALE_TRANSFORM, "'cart'"),
    (command_is_invalid, Status.INVALID_COMMAND, "NaN"),
    (clock_pauses, Status.CLOCK, "it stands still"),
    (pause_and_resume, Status.PAUSED, ""),
]


@each_output
@pytest.mark.parametrize(("fault", "status", "subject"), FAULTS)
def test_a_fault_brakes_says_why_once_and_recovers(output, fault, status, subject):
    rig = moving(output, simulated_time=fault is clock_pauses)
    fault(rig)
    assert (rig.report.status, rig.report.subject) == (status, subject)
    assert logged(rig) == [status]
    assert rig.hardest_acceleration() <= WITHIN_LIMIT
    assert rig.servo.at_rest
    rig.run(0.5)
    assert not rig.sent_velocities()[-1].any()
    assert rig.is_silent_and_still()
    assert_recovers(rig)


@pytest.mark.parametrize("fault", [fault for fault, _, _ in FAULTS[1:]])
def test_a_fault_cancels_a_pose(fault, monkeypatch):
    rig = Rig(max_linear_speed=0.05, simulated_time=fault is clock_pauses)
    target = rig.pose((0, 0.3, 0))
    rig.submit(target)
    rig.run(0.1)
    monkeypatch.setitem(globals(), "SIDEWAYS", None)  # So that no twist displaces the pose.
    fault(rig)
    rig.run(0.2)
    assert rig.is_silent_and_still()
    assert target.pose[1, 3] - rig.tool[1, 3] > 0.2


def test_a_fault_that_is_over_leaves_the_status():
    rig = moving()
    rig.run(0.4 + NOTICE_TIME)
    assert rig.report.status is Status.IDLE


def test_a_fault_that_flickers_is_logged_once_and_a_later_one_again():
    log, fault = FaultLog(), Report(Status.INVALID_COMMAND, "NaN")
    assert [log.is_news(fault, time) for time in (0.0, 0.5, 1.0, 1.5, 5.0)] == [
        True,
        False,
        False,
        False,
        True,
    ]
    assert log.is_news(Report(Status.INVALID_COMMAND, "zero quaternion"), 5.0)


def test_nothing_moves_before_the_first_joint_state_nor_afterwards_on_an_older_pose():
    rig = Rig()
    rig.servo.reset()
    report, rig.report_state = rig.report_state, lambda q: None
    rig.wait(1.0)
    rig.run(0.3, rig.pose((0, 0.1, 0)))
    assert rig.report.status is Status.NO_JOINT_STATES
    rig.report_state = report
    assert rig.is_silent_and_still()
    assert not rig.sent


def test_a_gap_in_the_joint_states_of_a_fast_arm_is_not_taken_for_an_arm_that_does_not_follow():
    rig = Rig(max_linear_speed=5.0, max_angular_speed=5.0, **REAL_ARM)
    rig.run(0.5, rig.jog(joint6=2.0))
    rig.report_state = lambda q: None
    rig.run(0.24, rig.jog(joint6=2.0))
    assert max(rig.statuses) < Status.NOT_FOLLOWING


def test_the_velocity_output_does_not_speed_up_while_joint_states_are_late():
    rig = moving("velocity")
    fastest = np.abs(rig.sent_velocities()).max()
    joint_states_stop(rig)
    assert np.abs(rig.sent_velocities()).max() < 1.05 * fastest


@each_output
def test_an_arm_that_does_not_follow_is_given_up_and_started_from_where_it_is(output):
    rig = moving(output)
    rig.connected = False
    rig.arm.command_positions(rig.arm.positions, rig.now)  # The emergency stop.
    rig.run(2.0, SIDEWAYS)
    assert rig.report.status is Status.NOT_FOLLOWING
    assert rig.report.subject in rig.names
    assert logged(rig) == [Status.NOT_FOLLOWING]
    rig.run(0.6)
    rig.connected = True
    rig.run(1.0, SIDEWAYS)
    rig.run(0.6)
    assert_recovers(rig)


@pytest.mark.parametrize("output", ["trajectory", "position"])
def test_a_controller_is_not_left_with_a_target_far_from_a_stopped_arm(output):
    rig = Rig(output=output)
    rig.connected = False
    rig.submit(rig.pose((0, 0.3, 0)))
    rig.run(1.5)
    assert rig.report.status is Status.NOT_FOLLOWING
    rig.connected = True
    rig.arm.obey({"": rig.sent[-1][1]}, rig.supervisor.output.controllers, rig.sent[-1][0])
    assert rig.is_silent_and_still()
    np.testing.assert_allclose(rig.arm.positions, START)

    target = rig.pose((0, 0.1, 0))
    rig.submit(target)
    rig.run(2.5)
    assert rig.report.status is Status.POSE_REACHED
    np.testing.assert_allclose(rig.tool, target.pose, atol=1e-4)


@each_output
def test_after_a_planner_has_moved_the_arm_it_starts_from_there(output):
    rig = moving(output)
    rig.run(1.0, twist())
    rig.forget()
    rig.arm.command_velocities([-0.5, 0, 0.2, 0, 0, 0], rig.now)
    rig.run(0.6, twist())
    rig.arm.command_velocities([0.0] * 6, rig.now)
    rig.run(0.1, twist())
    assert not rig.sent
    assert logged(rig) == [Status.ARM_MOVED]
    assert_recovers(rig)


def test_a_pose_that_is_out_of_reach_is_not_taken_up_again_after_a_planner_s_move():
    rig = Rig(max_linear_speed=1.0)
    rig.submit(rig.pose((2.0, 0, 0)))
    rig.run(2.5)
    assert rig.report.status is Status.UNREACHABLE
    rig.arm.command_positions(START, rig.now)
    rig.run(0.1)
    assert rig.report.status is Status.ARM_MOVED
    assert rig.is_silent_and_still()


@each_output
@pytest.mark.parametrize("arm", [{}, REAL_ARM], ids=["ideal", "real"])
def test_after_a_stall_it_does_not_jump_to_catch_up(output, arm):
    rig = moving(output, **arm)
    rig.path = rig.path[-10:]
    rig.wait(0.2)
    rig.run(0.8, SIDEWAYS)
    speeds = np.diff(rig.chain.pose(np.array(rig.path))[:, 1, 3]) / rig.period
    assert -0.02 < speeds.min() < speeds.max() < 0.15 * 1.1
    assert logged(rig) == [Status.STALLED]
    assert rig.report.status is Status.OK


def test_after_a_stall_the_velocity_output_brakes_from_the_velocity_that_is_still_in_force():
    rig = moving("velocity")
    rig.wait(0.2)
    rig.run(0.5)
    assert rig.hardest_acceleration() <= WITHIN_LIMIT
    assert rig.is_silent_and_still()


@each_output
def test_late_cycles_cost_no_distance(output):
    rig = moving(output)
    start, begin = rig.tool[1, 3], rig.now
    for _ in range(20):
        rig.wait(0.02)
        rig.run(0.028, SIDEWAYS)
    assert (rig.tool[1, 3] - start) / (rig.now - begin) == pytest.approx(0.15, rel=0.01)


@pytest.mark.parametrize("kind", ["twist", "pose"])
def test_what_was_queued_during_a_long_stall_is_not_carried_out(kind):
    rig = Rig(command_timeout=0.5)
    rig.wait(2.0)
    rig.run(0.02, SIDEWAYS if kind == "twist" else rig.pose((0, 0.1, 0)))
    assert rig.report.status is Status.STALLED
    rig.run(0.5)
    assert not rig.sent


@pytest.mark.parametrize(("stall", "status"), [(0.15, Status.POSE_REACHED), (1.0, Status.STALLED)])
def test_a_pose_outlives_a_hiccup_but_not_a_long_stall(stall, status):
    rig = Rig()
    rig.submit(rig.pose((0, 0.08, 0)))
    rig.run(0.1)
    rig.wait(stall)
    rig.run(1.0)
    assert rig.report.status is status


@each_output
def test_stopping_brings_the_arm_to_rest_whatever_is_commanded(output):
    rig = moving(output, **REAL_ARM)
    rig.supervisor.stop()
    assert not rig.supervisor.finished
    rig.run(0.8, SIDEWAYS)
    assert rig.supervisor.finished
    assert rig.report.status is Status.STOPPING
    assert not rig.sent_velocities()[-1].any()
    assert rig.hardest_acceleration() <= WITHIN_LIMIT


@each_output
def test_stopping_ends_also_while_the_clock_stands(output):
    rig = moving(output, simulated_time=True)
    rig.supervisor.stop()
    rig.stop_clock(0.6)
    assert rig.supervisor.finished
    rig.wait(0.5)
    assert not rig.arm.velocities.any()


class Lifter:
    """A job that adds an upward speed until it is cancelled."""

    on, error, complying = True, None, False

    def shape(self, command, cycle):
        if self.error:
            raise self.error
        if not self.on:
            return command
        cycle.report = Report(Status.WORKCELL, "lifting")
        return TwistCommand(np.add((0, 0, 0.05), command.linear if command else 0.0))

    def cancel(self):
        self.on = False


def test_a_job_takes_its_direction_beside_a_twist_until_a_pause():
    rig = Rig()
    rig.supervisor.runner.jobs["tool0"] = Lifter()
    before = rig.tool[:3, 3]
    rig.run(0.5, SIDEWAYS)
    moved = rig.tool[:3, 3] - before
    np.testing.assert_allclose(moved / moved[1], (0, 1, 1 / 3), atol=1e-3)
    assert rig.report == Report(Status.WORKCELL, "lifting", 1.0)
    pause_and_resume(rig)
    assert rig.is_silent_and_still()


@pytest.mark.parametrize(
    ("error", "status"),
    [(Fault(Status.UNKNOWN_FRAME, "x"), Status.UNKNOWN_FRAME), (InputError("x"), Status.INVALID_COMMAND)],
)
def test_a_job_s_error_brakes_the_arm(error, status):
    rig, job = moving(), Lifter()
    job.error = error
    rig.supervisor.runner.jobs["tool0"] = job
    rig.run(0.3, SIDEWAYS)
    assert rig.report == Report(status, "x")
    assert rig.servo.at_rest


def test_timeouts_can_be_changed_while_it_moves():
    rig = moving()
    rig.supervisor.settings = replace(rig.supervisor.settings, command_timeout=0.5)
    rig.run(0.45)
    assert rig.report.status is Status.OK
    rig.run(0.1)
    assert rig.report.status is Status.COMMAND_TIMEOUT
