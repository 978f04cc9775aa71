"""What `servo_node` knows of the things around the arm: parameters, MoveIt's messages and point clouds."""
