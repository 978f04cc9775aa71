# For look.launch.py.

/**/servo_node:
  ros__parameters:
    camera_frame: camera_optical_frame  # A link of the URDF or a TF frame, with z along the optical axis
    look_at_frame: ""  # A TF frame to look at, in place of the points on servo_node/look_at
    look_at_distance: 0.0  # m; 0 leaves the distance to the twist
    look_at_timeout: 0.25  # s
    linear_dead_band: 0.005  # m/s, for a hand-held device on cmd_vel
    angular_dead_band: 0.02  # rad/s

/**/sim_arm:
  ros__parameters:
    delay: 0.008  # s
    lag: 0.03  # s
