"""The simulated arm, its controllers and its force sensor; rollouts."""
