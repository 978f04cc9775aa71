# Kinova Gen3, for arm:=kinova. Written from the source of ros2_kortex; it has met no hardware.
# Give tip_link:=end_effector_link. The driver's wrapped joint positions need no setting.

/**/servo_node:
  ros__parameters:
    output_topic: joint_trajectory_controller/joint_trajectory
    max_acceleration: 1.0  # What the driver's joint_limits.yaml allows the large joints.

/**/sim_arm:
  ros__parameters:
    controller_rate: 1000.0
    rate: 1000.0
    wrap: signed  # Older drivers: positive.
