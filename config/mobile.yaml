# For mobile.launch.py: the bundled arm on its cart. The topics are those of diff_drive_controller by default.

/**:
  ros__parameters:
    base:
      kind: differential  # Or omni.
      max_speed: 0.5  # m/s
      max_turn_rate: 1.0  # rad/s

/**/sim_arm:
  ros__parameters:
    base_lag: 0.1  # s
    base_slip: 0.03
