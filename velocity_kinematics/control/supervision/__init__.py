"""All that `servo_node` decides around the servo: orders, frames, faults and outputs."""
