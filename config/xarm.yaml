# UFactory xArm 6, for arm:=xarm. Written from the source of xarm_ros2; it has met no hardware.
# Give tip_link:=link_eef. For another model, change the 6 in the topic. The first word of
# joint_states_topic is the driver's hw_ns.

/**:
  ros__parameters:
    # joint_states comes from a relay, which repeats old values, and sends zeros until the driver is up.
    joint_states_topic: xarm/joint_states

/**/servo_node:
  ros__parameters:
    output_topic: xarm6_traj_controller/joint_trajectory
    rate: 150.0
    joint_state_timeout: 0.6  # Joint states come 5 to 10 times a second.

/**/sim_arm:
  ros__parameters:
    trajectory_topic: xarm6_traj_controller/joint_trajectory
    controller_rate: 150.0
    rate: 5.0
