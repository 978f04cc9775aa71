"""`servo_node` in the place of MoveIt Servo: its parameters, commands, services and status."""
