# Universal Robots, for arm:=ur. Written from the source of ur_robot_driver; it has met no hardware.

/**:
  ros__parameters:
    base_link: base_link
    tip_link: tool0

/**/servo_node:
  ros__parameters:
    # The driver also loads a joint_trajectory_controller, which is inactive and swallows what it is sent.
    output_topic: scaled_joint_trajectory_controller/joint_trajectory
    # The e-series' own rate; a CB3 has 125. Between two messages, the controller applies the pendant's slider again.
    rate: 500.0

/**/sim_arm:
  ros__parameters:
    trajectory_topic: scaled_joint_trajectory_controller/joint_trajectory
    controller_rate: 500.0
    rate: 500.0
    lag: 0.03  # The driver asks servoj to look this far ahead.
