"""Two arms on one waist carry a tray: one hand gets twists, and the other is locked to it."""

import numpy as np
from std_srvs.srv import SetBool

from velocity_kinematics.bundled import bundled_urdf
from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.nodes import NODES, PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import VERMILION, Glyph
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree

LEADER, HOLDER = "left_hand", "right_hand"
START = [0.0, *[0.0, 1.1, 0.0, -1.6, 0.0, 0.5, 0.0] * 2]  # Both hands ahead, the elbows below.
DEPTH = 0.22  # m of tray ahead of the hands, in the picture
# Each phase: its name, its seconds, and the leader's (ω, v) in base axes.
PHASES = (
    ("Lift and turn", 2.5, (0.0, 0.0, 0.25, -0.06, 0.1, 0.05)),
    ("Push past full reach", 3.5, (0.0, 0.0, 0.0, 0.09, 0.06, -0.08)),
    ("And back", 2.0, (0.0, 0.0, 0.0, -0.09, -0.06, 0.08)),
)


def robot() -> Tree:
    return Tree.from_urdf_file(bundled_urdf("two_arms"), tips=[LEADER, HOLDER])


def parameters(chain: Chain) -> NodeParameters:
    own: NodeParameters = {
        "sim_arm": {"initial_positions": START},
        "servo_node": {**PATIENT_SERVO, "rate": 250.0},
    }
    return {node: {"tip_link": "", "tip_links": [LEADER, HOLDER], **own.get(node, {})} for node in NODES}


def run(client: DemoClient) -> Results:
    tree, first = robot(), len(client.postures) - 1
    client.call(SetBool, f"servo_node/{HOLDER}/lock_to/{LEADER}", data=True)
    for phase, seconds, twist in PHASES:

        def send(twist: tuple[float, ...] = twist) -> None:
            client.send_twist(twist, tree.base)

        client.run_phase(phase, seconds, send)
        if len(client.snapshots) < 2:
            client.snapshot(phase, _outline(tree, client.postures[-1]))

    postures = np.array(client.postures[first:])
    grips = tree.between(LEADER, HOLDER).pose(postures)
    slip = np.linalg.norm((grips - grips[0])[:, :3, 3], axis=1)
    # The norm of the difference of two near rotations is √2 times the angle between them.
    twisted = np.linalg.norm((grips - grips[0])[:, :3, :3], axis=(1, 2)) / np.sqrt(2.0)
    client.plot("grip slip (mm)", np.array(client.stamps[first:]), slip=1e3 * slip)
    steps = np.diff(tree.pose(postures, HOLDER)[:, :3, 3], axis=0)
    return figure_rows(
        {
            "the locked hand travelled (m)": np.linalg.norm(steps, axis=1).sum(),
            "the waist turned (rad)": np.ptp(postures[:, 0]),
            "worst slip of the grip (mm)": 1e3 * slip.max(),
            "worst twist of the grip (mrad)": 1e3 * twisted.max(),
        }
    )


def _outline(tree: Tree, q: Array) -> Glyph:
    left, right = (tree.pose(q, tip)[:3] for tip in tree.tips)
    near, far = (0.0, 0.0, 0.0, 1.0), (0.0, 0.0, DEPTH, 1.0)
    corners = np.array([left @ near, left @ far, right @ far, right @ near, left @ near])
    return Glyph("tray", 0, "line", corners, VERMILION, width=0.008)


DEMO = Demo("carry a tray with two arms on one waist", parameters, run, "two_arms", tip=LEADER)
