"""Random commands, pauses, faults, clock jumps and other movers, on an arm that sags, lags and is noisy."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from servo_rig import START, FakeSurroundings, arm6r, twist

from velocity_kinematics import Plane, Servo, ServoSettings, Status, Workcell
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.runtime.commands.requests import JogRequest, PoseRequest, PostureRequest
from velocity_kinematics.runtime.joint_states import JointStates
from velocity_kinematics.runtime.settings import SupervisorSettings
from velocity_kinematics.runtime.states import TRANSITIONS, Event, State, StateMachine
from velocity_kinematics.runtime.supervisor import Supervisor

PERIOD, CHAIN = 0.01, arm6r()
HOME = np.array([*START[:5], CHAIN.limits.upper[5] - 0.08])  # Near a limit, and 15 mm above the table.
TABLE = CHAIN.pose(HOME)[2, 3] - 0.015
SPANS = st.sampled_from([0.01, 0.06, 0.25])
UNITS = st.sampled_from([-1.0, 0.0, 1.0])


@settings(
    max_examples=25,
    stateful_step_count=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
class SupervisedArm(RuleBasedStateMachine):
    """The arm is a forward position controller. Each cycle checks what is sent to it."""

    @initialize(
        sag=st.sampled_from([0.0, 0.002, 0.016]),
        lag=st.sampled_from([1e-9, 0.03]),
        noise=st.sampled_from([0.0, 1e-4]),
        on_limit=st.sampled_from(["stop", "slide"]),
    )
    def start(self, sag, lag, noise, on_limit):
        workcell = Workcell([Plane("table", (0, 0, TABLE), (0, 0, 1))])
        self.servo, self.states = (
            Servo(CHAIN, ServoSettings(on_limit=on_limit), workcell),
            JointStates.to_command(CHAIN),
        )
        own = SupervisorSettings(rate=1 / PERIOD, output="position")
        self.supervisor = Supervisor(self.servo, self.states, FakeSurroundings(), own, simulated_time=True)
        self.sag, self.lag, self.noise = sag * np.array([0, 1, 1, 0, 0, 0]), lag, noise
        self.q, self.setpoint, self.random = HOME.copy(), HOME - self.sag, np.random.default_rng(0)
        self.now, self.real_time, self.reporting, self.asked = 100.0, 0.0, True, False
        self.rested = True  # Since the last request
        self.steps, step = [], self.servo.step

        def recorded(measured, command, dt, **options):
            before = self.servo.position, self.servo.velocity
            self.steps.append((*before, step(measured, command, dt, **options), dt, measured))
            return self.steps[-1][2]

        self.servo.step = recorded
        self.run(0.3)

    def pass_time(self, seconds):
        self.now, self.real_time = self.now + seconds, self.real_time + seconds
        self.q = self.q - np.expm1(-seconds / self.lag) * (self.setpoint + self.sag - self.q)

    def report(self, q):
        self.states.update(CHAIN.joint_names, q.tolist(), (), self.now)

    def run(self, seconds, request=None):
        for _ in range(round(seconds / PERIOD)):
            self.pass_time(PERIOD * self.random.choice([0.8, 1.0, 1.2, 3.0], p=[0.3, 0.35, 0.3, 0.05]))
            if self.reporting:
                self.report(self.q + self.random.normal(0.0, self.noise, 6))
            if request:
                self.submit(request)
            self.steps.clear()
            sent = self.supervisor.cycle(self.now, self.real_time)
            for each in self.steps:
                self.check(*each)
            if sent:
                (self.setpoint,) = sent.values()
                assert np.isfinite(self.setpoint).all()
                assert np.abs(self.setpoint - self.q).max() < 0.3

    def check(self, position, velocity, step, dt, measured):
        limits, start = self.servo.limits, step.position - step.velocity * dt
        assert np.isfinite([step.position, step.velocity]).all()
        assert (np.abs(step.velocity - velocity) <= limits.acceleration * dt + 1e-9).all()
        assert (np.abs(step.velocity) <= limits.velocity).all()
        if position is None or np.abs(start - position).max() > 1e-12:
            # The command may step only at rest, and only to where the arm already is.
            assert not velocity.any()
            np.testing.assert_allclose(start + self.servo.following.sag, measured, atol=1e-9 + 8 * self.noise)
        assert (step.position <= np.maximum(limits.upper, start) + 1e-12).all()
        assert (step.position >= np.minimum(limits.lower, start) - 1e-12).all()
        if step.velocity.any():
            before, after = CHAIN.pose(np.array([start, step.position]))[:, 2, 3]
            assert after >= min(before, TABLE) - 1e-5
            assert self.asked or velocity.any(), "it set off without a new message"
        self.rested = not step.velocity.any()

    def submit(self, request):
        self.asked = self.asked or not self.supervisor.paused
        self.supervisor.submit(request, "test", self.now)

    @rule(
        linear=st.tuples(UNITS, UNITS, UNITS),
        turn=UNITS,
        size=st.sampled_from([1e-170, 0.1, 1e9]),
        span=SPANS,
    )
    def twists(self, linear, turn, size, span):
        self.run(span, twist(np.multiply(size, linear), (0, 0, size * turn)))

    @rule(joint=st.sampled_from(["joint2", "joint6"]), rate=UNITS, span=SPANS)
    def jogs(self, joint, rate, span):
        self.run(span, JogRequest(CHAIN.joint_names, [joint], [rate]))

    @rule(height=UNITS, as_joints=st.booleans(), span=SPANS)
    def one_target(self, height, as_joints, span):
        pose = CHAIN.pose(HOME)
        pose[2, 3] += 0.1 * height
        self.submit(PostureRequest({"joint6": HOME[5] + height}) if as_joints else PoseRequest(pose))
        self.run(span)

    @rule(span=SPANS)
    def waits(self, span):
        self.run(2 * span)

    @rule(span=SPANS, commanded=st.booleans())
    def pauses(self, span, commanded):
        self.supervisor.pause(True)
        self.asked = False
        self.run(span, twist((0, 0.1, 0)) if commanded else None)
        self.supervisor.pause(False)

    @rule()
    def bad_message(self):
        self.supervisor.fail(Report(Status.INVALID_COMMAND))
        self.asked = False

    @rule()
    def impossible_joint_state(self):
        self.report(np.full(6, 1e12))
        self.run(PERIOD)
        self.asked = self.asked and self.supervisor.machine.state is State.RECOVERING

    @rule()
    def joint_states_fall_silent(self):
        self.reporting = False
        self.run(0.5)
        self.reporting, self.asked = True, False

    @rule(seconds=st.sampled_from([0.12, 1.5]))
    def stalls(self, seconds):
        self.pass_time(seconds)
        self.asked = self.asked and seconds < 1.0
        self.run(PERIOD)

    @rule()
    def simulator_is_reset(self):
        self.now, self.q, self.setpoint, self.asked = self.now - 50.0, HOME.copy(), HOME - self.sag, False
        self.run(PERIOD)

    @precondition(lambda self: self.rested and self.supervisor.machine.state is not State.ACTIVE)
    @rule(shift=st.sampled_from([0.003, 0.03, 0.2]))
    def planner_moves_the_arm(self, shift):
        self.setpoint = self.setpoint + np.array([shift, 0, 0, 0, 0, 0])
        self.run(0.1)


TestSupervisedArm = SupervisedArm.TestCase


def test_no_state_has_two_transitions_for_one_event_and_each_can_be_reached():
    keys = [(source, each.event) for each in TRANSITIONS for source in each.sources]
    assert len(set(keys)) == len(keys)
    assert {each.target for each in TRANSITIONS} == set(State)


def test_nothing_but_resume_ends_a_pause_and_nothing_ends_stopping():
    for first, exits in [(Event.PAUSE, {Event.RESUME, Event.STOP}), (Event.STOP, set())]:
        for event in set(Event) - exits:
            machine = StateMachine(lambda: None)
            machine.fire(first)
            state = machine.state
            machine.fire(event)
            assert machine.state is state and not machine.takes_commands
