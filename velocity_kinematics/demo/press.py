"""Press on a tilted table with 5 N, and wipe it there and back."""

import numpy as np
from geometry_msgs.msg import WrenchStamped

from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.figures import SETTLED, press_figures
from velocity_kinematics.demo.nodes import LAGGING_ARM, PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import GREY, Glyph
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.conversions import wrench_to_msg
from velocity_kinematics.world.shapes import Plane

FORCE, STIFFNESS = 5.0, 10e3  # N, N/m
GAP = 0.002  # m from the tool to the table
TILT = np.radians(2.0)
NORMAL = (0.0, -float(np.sin(TILT)), float(np.cos(TILT)))
WIPE_SPEED = 0.05  # m/s
PRESS_TIME, WIPE_TIME = 2.5, 1.5  # s
TABLE_SIZE = 0.15  # m from its middle to its edge, in the picture


def parameters(chain: Chain) -> NodeParameters:
    table = {"surface_stiffness": STIFFNESS, "surface_gap": GAP, "surface_normal": list(NORMAL)}
    sensor = {"wrench_rate": 125.0, "force_noise": 0.1}
    return {"sim_arm": {**LAGGING_ARM, **table, **sensor}, "servo_node": PATIENT_SERVO}


def run(client: DemoClient) -> Results:
    wrenches = client.publisher(WrenchStamped, "servo_node/wrench_cmds")
    press = WrenchStamped(wrench=wrench_to_msg([0.0, 0.0, 0.0, 0.0, 0.0, -FORCE]))
    start = client.pose[:3, 3]
    table = Plane("table", start - GAP * np.array(NORMAL), NORMAL)

    def force_at(points: Array) -> Array:
        """The true force, without the sensor's noise."""
        return np.asarray(STIFFNESS * np.maximum((table.point - points) @ table.normal, 0.0))

    def phase(name: str, seconds: float, speed: float) -> Array:
        def tick() -> None:
            wrenches.publish(press)
            client.send_twist([0.0, 0.0, 0.0, 0.0, speed, 0.0], client.chain.base)

        return client.chain.pose(client.run_phase(name, seconds, tick))[:, :3, 3]

    client.gauges["force (N)"] = lambda: float(force_at(client.pose[:3, 3]))
    landing = phase(f"Press with {FORCE:g} N", PRESS_TIME, 0.0)
    figures = press_figures(client.stamps[-len(landing) :], force_at(landing), FORCE)
    uphill = phase("Wipe uphill", WIPE_TIME, WIPE_SPEED)
    client.snapshot(f"On a table of {STIFFNESS / 1e3:g} kN/m, tilted by 2°", _outline(table))
    wipe = np.concatenate([uphill, phase("And back", WIPE_TIME, -WIPE_SPEED)])
    return figure_rows(
        {
            f"from contact until within {SETTLED} N (s)": figures.settling,
            "peak force at first contact (N)": figures.peak,
            "sideways drift (mm)": 1e3 * np.linalg.norm(landing[:, :2] - start[:2], axis=1).max(),
            "wiped (m)": np.ptp(wipe[:, 1]),
            "worst force error while wiping (N)": np.abs(force_at(wipe) - FORCE).max(),
        }
    )


def _outline(table: Plane) -> Glyph:
    uphill = np.cross(table.normal, [1.0, 0.0, 0.0])
    corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]]) @ np.array([[1.0, 0.0, 0.0], uphill])
    return Glyph("table", 0, "line", table.point + TABLE_SIZE * corners, GREY, width=0.004)


DEMO = Demo("press on a tilted table with 5 N, and wipe it", parameters, run)
