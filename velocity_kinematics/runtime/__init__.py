"""What `servo_node` decides around the servo: which command counts, faults and outputs."""
