# All that a recording of an episode needs. Poses and twists are the tool's, in the base frame.
# With several tips, each has a message of its own, with the same stamp.

uint8 NONE=0
uint8 TWIST=1
uint8 POSE=2
uint8 STREAM=3
uint8 PATH=4
uint8 JOG=5
uint8 POSTURE=6
uint8 LOCKED=7

std_msgs/Header header              # frame_id is the base link
string tip_frame
uint8 code                          # A constant of ServoStatus

uint8 command                       # The kind of command in force: one of the constants above
geometry_msgs/Pose target           # Of a pose, a stream or a posture; otherwise commanded_pose
geometry_msgs/Twist twist           # Of a twist, a job or a jog; otherwise zero
float64[] joint_target              # Of a posture; otherwise empty

sensor_msgs/JointState commanded    # The arm's joints, then the controllers' others, such as a gripper's
sensor_msgs/JointState measured     # The same joints
geometry_msgs/Pose commanded_pose
geometry_msgs/Pose measured_pose

float64 position_error              # m from measured_pose to target
float64 orientation_error           # rad
float64 progress                    # Of a path, from 0 to 1
float64 clearance                   # m to the nearest wall, obstacle or link that is watched; else infinity
