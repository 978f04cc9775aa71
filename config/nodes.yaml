# The parameters that most arms need looked at, with their defaults. Copy this file, and pass the copy to a
# launch file as params_file. `ros2 param describe NODE NAME` explains these and all the others.
# In a list, write every number with a decimal point: ROS refuses one that mixes 0 and 0.5.

/**:
  ros__parameters:
    frame_prefix: ""
    # tool_offset: [0.0, 0.0, 0.15]  # m from tip_link, optionally followed by roll, pitch, yaw
    characteristic_length: 0.0  # m; 0 is a third of the arm's size
    reference_point: wrist  # or tip

/**/servo_node:
  ros__parameters:
    output: trajectory  # or position, velocity
    rate: 250.0  # Hz
    command_timeout: 0.1  # s
    joint_state_timeout: 0.25  # s
    max_linear_speed: 0.25  # m/s
    max_angular_speed: 1.0  # rad/s
    max_acceleration: 5.0  # rad/s², or a list with one for each joint
    speed_override: 1.0
