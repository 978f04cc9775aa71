"""Tare a biased sensor under a heavy tool, lead the tool by a simulated hand, and let go."""

import numpy as np
from geometry_msgs.msg import WrenchStamped
from std_srvs.srv import SetBool, Trigger

from velocity_kinematics.contact.settings import JobSettings
from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.nodes import LAGGING_ARM, PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import VERMILION, Glyph
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.conversions import wrench_to_msg

TOOL = {"tool_mass": 0.8, "tool_centre_of_mass": [0.0, 0.0, 0.05]}  # kg, m
SENSOR = {"force_sensor": True, "force_noise": 0.1, "force_bias": [1.5, -2.0, 3.0]}  # N
PUSH = 14.0  # N
ARROW = 0.008  # m for each N, in the picture
BESIDE = (0.06, 0.0, 0.0)  # m, so that the arrow does not hide the path
TARE_TIME, PUSH_TIME, STOP_TIME, REST_TIME = 0.5, 1.2, 0.8, 1.5  # s


def parameters(chain: Chain) -> NodeParameters:
    return {"sim_arm": {**LAGGING_ARM, **TOOL, **SENSOR}, "servo_node": {**PATIENT_SERVO, **TOOL}}


def run(client: DemoClient) -> Results:
    hand, force = client.publisher(WrenchStamped, "sim_arm/push"), np.zeros(3)
    client.gauges["push (N)"] = lambda: float(np.linalg.norm(force))

    def phase(name: str, seconds: float, push: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> Array:
        force[:] = push
        message = WrenchStamped(wrench=wrench_to_msg([0.0, 0.0, 0.0, *push]))
        return client.chain.pose(client.run_phase(name, seconds, lambda: hand.publish(message)))[:, :3, 3]

    phase("Tare", TARE_TIME)
    client.call(Trigger, "servo_node/tare")
    client.call(SetBool, "servo_node/guide", data=True)
    phase("Push sideways", PUSH_TIME, (0.0, PUSH, 0.0))
    lift = phase("Lift", PUSH_TIME, (0.0, 0.0, PUSH))
    tool = lift[-1]
    arrow = Glyph("push", 0, "arrow", np.array([tool - force * ARROW, tool]) + BESIDE, VERMILION, width=0.006)
    steady = len(lift) // 2
    velocity = np.polyfit(np.subtract(client.stamps[-steady:], client.stamps[-1]), lift[-steady:], 1)[0]
    stop, rest = phase("Let go", STOP_TIME), phase("At rest", REST_TIME)
    client.snapshot("Led sideways, and up along the arrow", arrow)
    settings = JobSettings()
    return figure_rows(
        {
            f"speed that {PUSH:g} N asks for (m/s)": (PUSH - settings.force_dead_band)
            / settings.guide_damping,
            "speed along the push (m/s)": velocity[2],
            "travel after letting go (mm)": 1e3 * np.linalg.norm(stop[-1] - stop[0]),
            "drift at rest (mm)": 1e3 * np.linalg.norm(rest - rest[0], axis=1).max(),
        }
    )


DEMO = Demo("lead the tool with a simulated hand, and let go", parameters, run)
