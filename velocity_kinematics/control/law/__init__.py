"""The parts of one `Servo` step. docs/servo.md explains the law that they make up."""
