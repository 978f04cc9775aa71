"""The robot: rigid motions, its files, its tree of links, and `Chain` and `Tree` as views of it."""
