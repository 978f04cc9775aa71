"""The ROS 2 shell: conversions, parameters, frames, markers and thin nodes."""
