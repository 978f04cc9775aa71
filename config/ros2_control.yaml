# ros2_control for the bundled arm6r. For your arm, change the three lists of joints.
# The controllers have the names that servo_node publishes to by default.

/**/controller_manager:
  ros__parameters:
    update_rate: 500  # Hz
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    joint_trajectory_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    forward_position_controller:
      type: forward_command_controller/ForwardCommandController
    forward_velocity_controller:
      type: forward_command_controller/ForwardCommandController

/**/joint_trajectory_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
    command_interfaces: [position]
    state_interfaces: [position, velocity]

# A forward controller takes a bare array. If its joints are not in the chain's order, base to tip, give the
# same list to servo_node as output_joints.
/**/forward_position_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
    interface_name: position

# This one has no timeout: if servo_node is killed in mid-motion, the arm keeps its last velocity.
/**/forward_velocity_controller:
  ros__parameters:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
    interface_name: velocity
