# An arm's Jacobians at one posture, in SI units and radians.
# Each is 6 x n, row-major. Rows 0-2 are angular and rows 3-5 linear; the columns follow joint_names.

std_msgs/Header header  # The base frame, and the stamp of the joint state
string tip_frame
string[] joint_names  # Base to tip
float64[] positions
geometry_msgs/Pose pose  # The tip in the base frame, tool_offset included

float64[] space  # About the base's origin, in base axes
float64[] body  # About the tip's origin, in tip axes
float64[] hybrid  # About the tip's origin, in base axes

# The rest describes the hybrid Jacobian at reference_point, its angular rows times characteristic_length.
float64[] singular_values  # In metres, descending: one for each of controlled_axes, and at most n
float64 characteristic_length  # In metres
geometry_msgs/Point reference_point  # In the tip frame
uint8 rank
float64 manipulability  # The product of the singular values
float64 condition_number  # Infinite at a singularity
