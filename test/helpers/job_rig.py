"""The servo's rig with the jobs, a force sensor and a camera, in front of an arm with delay and lag."""

from collections import deque

import numpy as np
import pytest
from arm_zoo import load
from servo_rig import REAL_ARM, Rig

from velocity_kinematics import JobSettings, good_posture
from velocity_kinematics.contact.job_set import JobSet
from velocity_kinematics.declare import declarations
from velocity_kinematics.demo.figures import aim_error, press_figures
from velocity_kinematics.sim.sensor import SimSensor, SimSensorSettings

CAMERA = "camera_optical_frame"
TILTED = (0.0, -np.sin(np.radians(2.0)), np.cos(np.radians(2.0)))  # Uphill is +y.


class JobRig(Rig):
    """`sensor` holds SimSensorSettings. Other settings go to JobSettings if it has them, else to the Rig."""

    def __init__(self, chain="arm6r", sensor=None, start=None, **settings):
        chain = load(chain) if isinstance(chain, str) else chain
        start = good_posture(chain) if start is None else start
        own = {name: settings.pop(name) for name in declarations(JobSettings) if name in settings}
        super().__init__(chain, start, **REAL_ARM | {"output": "position"} | settings)
        self.jobs = JobSet(chain, self.servo, JobSettings(**own))
        self.supervisor.runner.jobs[chain.tip] = self.jobs
        self.sensor_on, self._next_reading, self._unread = sensor is not None, self.now, deque()
        self.replace_sensor(**sensor or {})
        self.forces, self.aims = [], []
        self.run(0.1)
        self.forget()

    def replace_sensor(self, **sensor):
        settings = SimSensorSettings(**{"force_noise": 0.1} | sensor)
        self.sensor = SimSensor(self.chain, settings, self.arm.settings.seed, self.arm.positions)

    def forget(self):
        super().forget()
        self.forces, self.aims = [], []

    def wait(self, seconds):
        """The sensor reads on a clock of its own, so that it is out of step with the joint states."""
        if not hasattr(self, "jobs"):
            return super().wait(seconds)
        for _ in range(round(seconds / self.period)):
            while self._next_reading <= self.now + self.period:
                time = max(self._next_reading, self.now)
                self._next_reading += 1 / self.sensor.settings.wrench_rate + 1e-5
                self.arm.advance(time)
                if self.sensor_on:
                    self.feel(self.sensor.read(self.arm.positions, time), time)
            super().wait(self.period)
            self.forces.append(self.force)

    def feel(self, wrench, time):
        self.jobs.sensor.take(wrench, self.chain.tip, time)

    @property
    def force(self):
        """The true one, of the surface."""
        return self.sensor.settings.surface_stiffness * max(-self.sensor.surface.clearance(self.point)[0], 0)

    @property
    def point(self):
        return self.tool[:3, 3]

    def link(self, name):
        return self.frames.base_T_frame(name, self.arm.positions, self.now)

    def press(self, force=(0, 0, -5), frame=None):
        """For `run`, as are the next two."""
        return lambda: self.jobs.press(np.array(force, float), frame or self.chain.base, self.now)

    def push(self, force=(0, 0, 0), moment=(0, 0, 0)):
        return lambda: self.sensor.push(np.array([*moment, *force], float), "", self.arm.positions, self.now)

    def camera(self, target_at, rate=30.0, latency=0.066, noise=0.0, stamp=lambda time: time, report=None):
        """Sights `target_at(time)` in the camera's frame, and reports it late."""
        frame, start, random = self.jobs.settings.camera_frame, self.now, np.random.default_rng(0)
        taken, late = [0], deque()

        def sight():
            pose, target = self.link(frame), target_at(self.now - start)
            self.aims.append(aim_error(pose, target))
            if (self.now - start) * rate >= taken[0]:
                taken[0] += 1
                late.append((self.now, (target - pose[:3, 3]) @ pose[:3, :3] + random.normal(0, noise, 3)))
            if late and late[0][0] <= self.now - latency:
                time, point = late.popleft()
                if report:
                    report(point, stamp(time))
                else:
                    self.jobs.look_at(point, frame, stamp(time), self.now)

        return sight

    def guide(self):
        self.jobs.start_guiding(self.supervisor.present(self.now))

    def comply(self):
        self.jobs.start_complying(self.supervisor.present(self.now))

    def tare(self):
        return self.jobs.tare(self.supervisor.present(self.now))

    def settle(self, *requests, seconds=1.5):
        """Press until the force has settled, and start the records anew."""
        self.run(seconds, self.press(), *requests)
        assert self.force == pytest.approx(5.0, abs=0.25)
        self.forget()

    def press_figures(self, wanted=5.0):
        return press_figures(np.arange(len(self.forces)) * self.period, self.forces, wanted)
