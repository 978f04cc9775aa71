"""What must hold: joint limits, tool speed, the workcell, collisions."""
