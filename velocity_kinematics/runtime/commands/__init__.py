"""Which command counts, and when it ends."""
