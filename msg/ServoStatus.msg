# What servo_node is doing, and why.

# Nothing is in the way.
uint8 IDLE=0
uint8 OK=1
uint8 BRAKING=2
uint8 POSE_REACHED=3
uint8 PATH_DONE=4
uint8 OFF_TARGET=5
uint8 PLANNING=6

# Something else moves.
uint8 EVADING=7
uint8 INTRUSION=8

# The tool is stuck, and goes on pushing.
uint8 JAMMED=9

# The servo does less than it was told.
uint8 SPEED_OVERRIDE=10
uint8 SPEED_LIMIT=11
uint8 VELOCITY_LIMIT=12
uint8 ACCELERATION_LIMIT=13
uint8 JOINT_LIMIT=14
uint8 WORKCELL=15
uint8 SINGULARITY=16
uint8 ESCAPING=17
uint8 UNREACHABLE=18
uint8 ORIENTATION_NOT_HELD=19

# A job runs, and nothing is in its way.
uint8 APPROACHING=20
uint8 PRESSING=21
uint8 GUIDING=22
uint8 LOOKING=23

# More reasons for which the servo does less than it was told.
uint8 COLLISION=24
uint8 CONSTRAINT=25
uint8 NO_SOLUTION=26
uint8 SPEED_SCALING=27
uint8 NO_CONTROLLER=28
uint8 STALE_CLOUD=29

# The servo brakes.
uint8 NOT_FOLLOWING=30
uint8 COMMAND_TIMEOUT=31
uint8 INVALID_COMMAND=32
uint8 UNKNOWN_FRAME=33
uint8 STALE_TRANSFORM=34
uint8 NO_JOINT_STATES=35
uint8 ARM_MOVED=36
uint8 STALLED=37
uint8 CLOCK=38
uint8 PAUSED=39
uint8 STOPPING=40
uint8 FORCE_LIMIT=41
uint8 NO_WRENCH=42
uint8 NOT_TARED=43
uint8 PRESS_FAILED=44
uint8 TARGET_LOST=45
uint8 STREAM_TOO_FAR=46
uint8 CONTROLLER_BUSY=47
uint8 GOAL_BLOCKED=48
uint8 SCENE_UNKNOWN=49
uint8 CANCELLED=50
uint8 REPLACED=51
uint8 NO_ROUTE=52
uint8 GRIPPER_FAILED=53
uint8 NO_ODOMETRY=54
uint8 ODOMETRY_JUMPED=55

std_msgs/Header header  # frame_id is the base link
uint8 code              # One of the constants
string message          # The same in words, with the joint, wall, frame or singularity that it is about
float64 scale           # The share of the command that is carried out, 0 to 1
float64 sigma_min       # The smallest singular value, as `analyze` gives it; NaN before the first joint state
