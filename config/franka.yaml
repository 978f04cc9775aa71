# Franka FR3, for arm:=franka. Written from the source of franka_ros2; it has met no hardware.
# Give tip_link:=fr3_hand_tcp, or fr3_link8 if there is no hand.

/**:
  ros__parameters:
    # joint_states comes from a relay, which repeats old values, and sends zeros until the driver is up.
    joint_states_topic: franka/joint_states

/**/servo_node:
  ros__parameters:
    output_topic: fr3_arm_controller/joint_trajectory
    # The arm stops itself above 10 rad/s² or 5,000 rad/s³, and above a speed that falls toward each end of a
    # joint's travel. Older URDFs lack that speed. With these two limits, a joint stays below it all the same.
    max_acceleration: [4.2, 1.8, 2.7, 2.2, 5.0, 2.8, 5.0]
    joint_limit_margin: 0.02
    max_jerk: 1000.0

/**/sim_arm:
  ros__parameters:
    trajectory_topic: fr3_arm_controller/joint_trajectory
    controller_rate: 1000.0
    command_interface: effort
    p_gain: [600.0, 600.0, 600.0, 600.0, 250.0, 150.0, 50.0]
    d_gain: [30.0, 30.0, 30.0, 30.0, 10.0, 10.0, 5.0]
    inertia: [1.5, 2.0, 1.2, 1.0, 0.2, 0.2, 0.1]  # Rough guesses.
