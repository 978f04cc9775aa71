"""`./run demo`: the four nodes as real processes, and a client that puts them through their paces."""
