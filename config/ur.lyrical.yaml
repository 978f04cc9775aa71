# Read after ur.yaml on Lyrical and later, where the driver's active controller is the plain one.

/**/servo_node:
  ros__parameters:
    output_topic: joint_trajectory_controller/joint_trajectory

/**/sim_arm:
  ros__parameters:
    trajectory_topic: joint_trajectory_controller/joint_trajectory
