"""The real ros2_control with mock hardware, in a test's graph. The test can turn its simulated clock."""

import json
import time

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from controller_manager_msgs.srv import ConfigureController, LoadController, SwitchController
from rcl_interfaces.srv import GetParameters
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from scenarios.arms import HEALTHY, load
from velocity_kinematics import bundled_urdf
from velocity_kinematics.demo.processes import node_command
from velocity_kinematics.ros.arm_node import LATCHED
from velocity_kinematics.ros.conversions import NANOSECONDS, seconds_from_msg
from velocity_kinematics.ros.nodes.servo.controllers import CommandWriter
from velocity_kinematics.ros.nodes.servo.trajectory_blending import BLENDING
from velocity_kinematics.runtime.outputs.settings import CONTROLLER_TOPICS, Controller
from velocity_kinematics.sim.mock_hardware import with_mock_hardware

JTC = "joint_trajectory_controller"
TYPES = {
    "trajectory": f"{JTC}/JointTrajectoryController",
    "position": "forward_command_controller/ForwardCommandController",
    "gripper": "position_controllers/GripperActionController",
    "parallel_gripper": "parallel_gripper_action_controller/GripperActionController",
    "base": "diff_drive_controller/DiffDriveController",
    "states": "joint_state_broadcaster/JointStateBroadcaster",
}
JOINTS = load("arm6r").joint_names
LOST = 0.5  # s after which a controller's state counts as dropped, which its real-time publisher may do.


def trajectory_controller(interface="position", joints=JOINTS, **gains):
    """Its kind and parameters, with the same `gains` for each joint."""
    parameters = {
        "joints": joints,
        "command_interfaces": [interface],
        "state_interfaces": ["position", "velocity"],
    }
    return "trajectory", parameters | ({"gains": dict.fromkeys(joints, gains)} if gains else {})


class MockControl:
    """`controllers` has the kind and the parameters of each, by name. All are loaded, and none is active."""

    def __init__(self, graph, controllers, rate=100, sim_time=False, dynamics=True, urdf=None, others=None):
        self.graph, self.period, self.now = graph, 1 / rate, 900.0
        manager = {"update_rate": rate, "use_sim_time": sim_time, "overruns": {"print_warnings": False}}
        file = graph.folder / "controllers.yaml"
        manager |= {
            name: {"type": TYPES[kind], "params_file": str(file)} for name, (kind, _) in controllers.items()
        }
        sections = {"controller_manager": manager} | {
            name: own for name, (_, own) in controllers.items() if own
        }
        file.write_text(json.dumps({name: {"ros__parameters": own} for name, own in sections.items()}))
        start = dict(zip(JOINTS, HEALTHY, strict=True)) | (others or {})
        self.description = with_mock_hardware(
            urdf or bundled_urdf("arm6r").read_text("utf-8"), start, dynamics
        )
        graph.node.create_publisher(String, "robot_description", LATCHED).publish(
            String(data=self.description)
        )
        command = node_command("controller_manager", "ros2_control_node", {}, file)
        self.process = graph.run(
            [*command, "--params-file", file, "-r", "~/robot_description:=robot_description"]
        )
        self._clock = graph.node.create_publisher(Clock, "/clock", 1) if sim_time else None
        self._running = graph.node.create_timer(
            0.01, lambda: self._clock and self._set_clock(self.now + self.period)
        )
        for name in controllers:
            assert self._ask(LoadController, "load", name=name)
            assert self._ask(ConfigureController, "configure", name=name)

    def switch(self, on=(), off=()):
        names = {"activate_controllers": list(on), "deactivate_controllers": list(off)}
        assert self._ask(SwitchController, "switch", strictness=SwitchController.Request.STRICT, **names)

    def blends(self):
        """The JTC's `allow_trajectory_replacement`. One that is older than that parameter does not."""
        answer = self.graph.call(
            GetParameters, f"{JTC}/get_parameters", GetParameters.Request(names=[BLENDING])
        )
        return any(value.bool_value for value in answer.values)

    def stop_blending(self):
        if self.blends():
            assert self.graph.set_parameters(JTC, **{BLENDING: False}).successful

    def play(self, arrivals, until):
        """Deliver each (time, trajectory) to the active JTC before its next cycle. Returns its states."""
        graph, states = (
            self.graph,
            self.graph.record(JointTrajectoryControllerState, f"{JTC}/controller_state"),
        )
        writer = CommandWriter(
            graph.node, Controller("", CONTROLLER_TOPICS["trajectory"], JOINTS, "trajectory")
        )
        echo = graph.node.create_client(GetParameters, f"{JTC}/get_parameters")
        graph.wait_for(
            lambda: states and writer.publisher.get_subscription_count() and echo.service_is_ready()
        )
        self._running.cancel()
        start, waiting = round(arrivals[0][0] - 0.1, 1), list(arrivals)
        for cycle in range(round((until - start) / self.period)):
            now = start + cycle * self.period
            if due := [trajectory for arrival, trajectory in waiting if arrival <= now]:
                del waiting[: len(due)]
                writer.publisher.publish(writer.message(due[-1]))
                for _ in range(2):  # Nothing confirms a trajectory, but it is taken before later requests.
                    graph.wait_for(echo.call_async(GetParameters.Request()).done)
            self._set_clock(now)
            deadline = time.monotonic() + LOST
            while stamp_of(states[-1]) < now - 1e-6 and time.monotonic() < deadline:
                graph.executor.spin_once(0.01)
        return [state for state in states if stamp_of(state) > start + 0.05]

    def _set_clock(self, now):
        self.now = now
        self._clock.publish(Clock(clock=Time(nanoseconds=round(now * NANOSECONDS)).to_msg()))

    def _ask(self, service, verb, **request):
        return self.graph.call(
            service, f"controller_manager/{verb}_controller", service.Request(**request)
        ).ok


def stamp_of(state):
    return seconds_from_msg(state.header.stamp)


def with_jitter(sent, jitter, seed=0):
    """An `OutputRig`'s trajectories, each with a time of arrival up to `jitter` late, but in their order."""
    times = np.array([time for time, _ in sent]) + np.random.default_rng(seed).uniform(
        1e-5, jitter, len(sent)
    )
    return list(zip(np.maximum.accumulate(times), (commands[""] for _, commands in sent), strict=True))
