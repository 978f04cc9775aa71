# For tray.launch.py: the bundled robot with two arms, and a controller for each arm and for the waist.

/**:
  ros__parameters:
    tip_links: [left_hand, right_hand]
    controllers:
      waist_controller:
        joints: [waist]
      left_controller:
        joints: [left_joint1, left_joint2, left_joint3, left_joint4, left_joint5, left_joint6, left_joint7]
      right_controller:
        joints: [right_joint1, right_joint2, right_joint3, right_joint4, right_joint5, right_joint6, right_joint7]

/**/servo_node:
  ros__parameters:
    rate: 250.0  # Hz

/**/sim_arm:
  ros__parameters:
    initial_positions: [0.0, 0.0, 1.1, 0.0, -1.6, 0.0, 0.5, 0.0, 0.0, 1.1, 0.0, -1.6, 0.0, 0.5, 0.0]
