"""Settings, commands, limits and the servo. No ROS and no clock: time is an argument."""
