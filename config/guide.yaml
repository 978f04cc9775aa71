# For guide.launch.py. Put in your own tool before you guide a real arm: with a wrong weight, a tool that
# has been turned moves by itself.

/**:
  ros__parameters:
    tool_mass: 0.8  # kg: all that the sensor carries
    tool_centre_of_mass: [0.0, 0.0, 0.05]  # m, in the tool frame

/**/servo_node:
  ros__parameters:
    trajectory_buffer: 0.006  # s, less than the default, since all of it delays the answer to a force
    guide_axes: [x, "y", z]  # Add rx, ry and rz to turn the tool too. ROS reads a bare y as true.
    guide_axes_frame: base  # or tool
    guide_damping: 150.0  # N·s/m
    guide_angular_damping: 4.0  # N·m·s/rad
    force_dead_band: 2.0  # N
    torque_dead_band: 0.2  # N·m
    max_force: 50.0  # N

/**/sim_arm:
  ros__parameters:
    delay: 0.008  # s
    lag: 0.03  # s
    force_sensor: true
    force_noise: 0.1  # N
    force_bias: [1.5, -2.0, 3.0]  # N, so that it needs a tare, as a real sensor does
