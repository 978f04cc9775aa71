"""What the tests of obstacles in a running `servo_node` share."""

from array import array

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from servo_client import PATIENT, SIM_ARM, ServoClient
from servo_rig import arm6r

from velocity_kinematics import CollisionModel, Status, bundled_urdf


def urdf_with(elements):
    return bundled_urdf("arm6r").read_text("utf-8").replace("</robot>", f"{elements}</robot>")


def start(graph, elements="", **parameters):
    graph.start("sim_arm", **SIM_ARM)
    node = graph.start("servo_node", robot_description=urdf_with(elements), rate=100, **PATIENT, **parameters)
    return node, ServoClient(graph)


def refusal(client, status):
    """The status's message, once the arm has been seen to rest under a twist."""
    message = client.wait_for_status(status).message
    client.stream((0, 0, 0.1))
    _, points = client.wait_for_states(0.3)
    client.stream()
    assert np.ptp(points, axis=0).max() < 1e-6
    return message


def cloud_of(xyz, frame="base_link", kind="<f4", padding=4):
    rows = np.zeros(len(xyz), [("junk", f"V{padding}"), *((axis, kind) for axis in "zyx")])
    rows["x"], rows["y"], rows["z"] = np.transpose(xyz)
    datatype = PointField.FLOAT32 if kind.endswith("4") else PointField.FLOAT64
    cloud = PointCloud2(height=1, width=len(xyz), point_step=rows.itemsize, row_step=rows.nbytes)
    cloud.fields = [
        PointField(name=axis, offset=rows.dtype.fields[axis][1], datatype=datatype, count=1) for axis in "xyz"
    ]
    cloud.header.frame_id, cloud.is_bigendian, cloud.data = frame, kind[0] == ">", array("B", rows.tobytes())
    return cloud


def push_until_halted(client, velocity, name):
    """Returns the posture at the halt, and brings the tool back."""
    start = client.tool[:3, 3]
    client.stream(velocity)
    client.statuses.clear()

    def halted():
        return any(
            each.code == Status.COLLISION and name in each.message and each.scale < 0.02
            for each in client.statuses[-1:]
        )

    client.graph.wait_for(halted, f"a halt at {name}")
    client.stop()
    q, distance = client.q, np.linalg.norm(client.tool[:3, 3] - start)
    client.move(max(distance - 0.02, 0.01), -np.array(velocity))
    return q


def gap_to(shape, q):
    model = CollisionModel(arm6r())
    model.add(shape)
    return next(each.distance for each in model.contacts(q, 0.2) if shape.name in each.names)
