"""The command line: inspect, sweep and simulate. It needs no ROS."""
