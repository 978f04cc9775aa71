"""Before the arm moves: whether the servo can follow a path, how fast, and from which start."""
