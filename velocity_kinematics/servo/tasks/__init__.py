"""What is wanted of the arm: one task for each kind of command."""
