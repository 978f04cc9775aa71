"""What is wanted: rows of a Jacobian, and the velocity that they should have."""
