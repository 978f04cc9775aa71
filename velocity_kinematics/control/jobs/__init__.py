"""Pressing, hand guiding and look-at, which take some of the tool's directions from the user's twist."""
