# For teleop.launch.py. Keys and sticks send a plain Twist, so command_frame chooses the axes:
#   ros2 param set /servo_node command_frame tool0

/**/servo_node:
  ros__parameters:
    command_frame: ""  # The base link
    # These let the tool keep up with a hand. On a real arm, make a first slow try:
    #   ros2 param set /servo_node speed_override 0.2
    max_linear_speed: 0.5  # m/s, whatever a device asks for
    max_angular_speed: 2.0  # rad/s
    max_acceleration: 10.0  # rad/s². Lower it if your arm allows less.
    on_limit: slide  # Do the part of a command that is possible, instead of stopping
    pose_timeout: 0.5  # s, so that the arm stops if a sender of poses dies
    linear_dead_band: 0.005  # m/s: a twentieth of full deflection
    angular_dead_band: 0.02  # rad/s

/**/teleop_twist_keyboard:
  ros__parameters:
    speed: 0.05  # m/s
    turn: 0.25  # rad/s

/**/spacenav_node:
  ros__parameters:
    full_scale: 350.0  # The device's counts at full deflection
    linear_scale/x: 0.1  # m/s
    linear_scale/y: 0.1
    linear_scale/z: 0.1
    angular_scale/x: 0.4  # rad/s
    angular_scale/y: 0.4
    angular_scale/z: 0.4
    zero_when_static: true  # Else a device that is unplugged in mid-push goes on pushing.

# This driver numbers the sticks and buttons alike on every make of gamepad.
/**/game_controller_node:
  ros__parameters:
    autorepeat_rate: 50.0  # Hz, so that a stick held still stays well inside command_timeout
    sticky_buttons: false

# Both shoulder buttons are dead-man buttons. With the left one the sticks move the tool; with the right
# one, which teleop_twist_joy calls turbo, they turn it.
/**/teleop_twist_joy:
  ros__parameters:
    require_enable_button: true
    enable_button: 9
    enable_turbo_button: 10
    axis_linear: {x: 1, y: 0, z: 3}  # Left stick forward, left stick left, right stick forward
    axis_angular: {roll: 0, pitch: 1, yaw: 2}  # Left stick sideways, left stick forward, right stick left
    scale_linear: {x: 0.1, y: 0.1, z: 0.1}  # m/s
    scale_angular: {roll: 0.0, pitch: 0.0, yaw: 0.0}
    scale_linear_turbo: {x: 0.0, y: 0.0, z: 0.0}
    scale_angular_turbo: {roll: -0.4, pitch: 0.4, yaw: 0.4}  # rad/s; the tool leans as the stick does
