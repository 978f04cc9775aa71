"""What can be known before the arm moves: whether it can follow a path, and how fast."""
