"""Teleoperation with a gamepad, a SpaceMouse, the keyboard, or a stream of poses as from VR."""

from launch.actions import DeclareLaunchArgument, Shutdown
from launch_ros.actions import SetRemap

from velocity_kinematics.ros.launch.jobs import arm_actions, describe_job, flag_argument

TWISTS, STREAM = "servo_node/cmd_vel", "servo_node/pose_stream"
# launch gives its children no terminal, so the keyboard's node takes the one that launch runs in.
ON_THIS_TERMINAL = """sh -c 'exec "$0" "$@" </dev/tty >/dev/tty'"""


def gamepad(arm):
    driver = [arm.other_node("joy", "game_controller_node", {})] if arm.flag("launch_joy") else []
    options = {"name": "teleop_twist_joy", "remappings": [("cmd_vel", TWISTS)]}
    return [*driver, arm.other_node("teleop_twist_joy", "teleop_node", {}, **options)]


def spacemouse(arm):
    return [arm.other_node("spacenav", "spacenav_node", {}, remappings=[("spacenav/twist", TWISTS)])]


def keyboard(arm):
    # It reads Ctrl-C as a key, so launch learns of it only when the node ends.
    options = {"prefix": ON_THIS_TERMINAL, "on_exit": Shutdown(), "remappings": [("cmd_vel", TWISTS)]}
    return [arm.other_node("teleop_twist_keyboard", "teleop_twist_keyboard", {}, **options)]


def stream(arm):
    return [SetRemap(STREAM, arm["stream_topic"])]


DEVICES = {"keyboard": keyboard, "gamepad": gamepad, "spacemouse": spacemouse, "stream": stream}
# Without the clutch, the tool would set off for wherever the hand is.
SERVO_PARAMETERS = {"gamepad": {"gamepad": True}, "stream": {"require_clutch": True}}


def actions(arm):
    servo = arm_actions(arm, **SERVO_PARAMETERS.get(arm["device"], {})) if arm.flag("launch_servo") else []
    return [*DEVICES[arm["device"]](arm), *servo]


def generate_launch_description():
    return describe_job(
        "teleop.yaml",
        actions,
        DeclareLaunchArgument(
            "device", default_value="keyboard", choices=list(DEVICES), description="What drives the tool"
        ),
        DeclareLaunchArgument(
            "stream_topic", default_value=STREAM, description="For device:=stream, its PoseStamped topic"
        ),
        flag_argument("launch_joy", "Whether to start the gamepad's driver; false if `joy` has a publisher"),
        flag_argument("launch_servo", "With false, only the device starts: for a servo that runs already"),
    )
