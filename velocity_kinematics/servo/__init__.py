"""`Servo`: tasks and constraints in, the next joint command out."""
