# The cell of examples/pick_and_place.py: a table, two bins, and a wall of 20 cm between them.
# servo_node keeps clear of these boxes, and for sim_arm in physics they are solid.
/**:
  ros__parameters:
    tip_link: tcp
    output_joints: [joint1, joint2, joint3, joint4, joint5, joint6, finger_joint]
    scene:
      boxes:  # The centre, then the size, in m.
        table: [0.35, 0.0, -0.02, 1.0, 0.9, 0.04]
        wall: [0.525, 0.0, 0.1, 0.65, 0.02, 0.2]
        left_bin_near: [0.36, 0.22, 0.025, 0.01, 0.29, 0.05]
        left_bin_far: [0.64, 0.22, 0.025, 0.01, 0.29, 0.05]
        left_bin_inner: [0.5, 0.08, 0.025, 0.27, 0.01, 0.05]
        left_bin_outer: [0.5, 0.36, 0.025, 0.27, 0.01, 0.05]
        right_bin_near: [0.36, -0.22, 0.025, 0.01, 0.29, 0.05]
        right_bin_far: [0.64, -0.22, 0.025, 0.01, 0.29, 0.05]
        right_bin_inner: [0.5, -0.08, 0.025, 0.27, 0.01, 0.05]
        right_bin_outer: [0.5, -0.36, 0.025, 0.27, 0.01, 0.05]

/**/sim_arm:
  ros__parameters:
    initial_positions: [0.0, -1.2, 1.45, 0.0, 1.3208, 1.5708]  # The tool points down.
