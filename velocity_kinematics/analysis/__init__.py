"""What an arm can do at a posture: singular values, families of singularities, statics and reach."""
