# SO-101, for arm:=so101. It has met no hardware. The arm has several community drivers: this file suits those
# that run a trajectory controller at 50 Hz. Set output_topic if yours has another name.

/**:
  ros__parameters:
    tip_link: gripper_frame_link
    # Leave the gripper out if it has a controller of its own.
    output_joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]

/**/servo_node:
  ros__parameters:
    output_topic: joint_trajectory_controller/joint_trajectory
    rate: 100.0
    trajectory_buffer: 0.026  # One cycle of the controller, and some jitter.

/**/sim_arm:
  ros__parameters:
    controller_rate: 50.0
    rate: 50.0
    sag: 0.03  # About 1° at the shoulder, in a usual posture.
    lag: 0.04  # A guess.
