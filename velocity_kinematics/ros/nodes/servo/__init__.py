"""The parts of `servo_node`."""
