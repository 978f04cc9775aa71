# For press.launch.py. The force settings are the defaults.

/**/servo_node:
  ros__parameters:
    trajectory_buffer: 0.006  # s, less than the default, since all of it delays the answer to a force
    approach_speed: 0.003  # m/s
    approach_distance: 0.1  # m
    max_force: 50.0  # N
    max_torque: 10.0  # N·m
    tool_mass: 0.0  # kg. A tare is enough while the tool does not turn.
    tool_centre_of_mass: [0.0, 0.0, 0.0]  # m, in the tool frame
    max_linear_speed: 0.1  # m/s
    linear_dead_band: 0.005  # m/s, for a hand-held device on cmd_vel
    angular_dead_band: 0.02  # rad/s

/**/sim_arm:
  ros__parameters:
    delay: 0.008  # s
    lag: 0.03  # s
    surface_stiffness: 10000.0  # N/m
    surface_gap: 0.005  # m below the tool
    surface_normal: [0.0, -0.0349, 0.9994]  # Uphill in y, by 2°
    wrench_rate: 125.0  # Hz
    force_noise: 0.1  # N
