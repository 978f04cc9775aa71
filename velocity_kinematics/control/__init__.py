"""The servo and its law. docs/servo.md has the equations, and a table of the constants."""
