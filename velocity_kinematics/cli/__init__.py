"""The command line: inspect, sweep, simulate and check. It needs no ROS."""
