"""Pressing, guiding and looking, each of which reshapes the twist before the servo gets it."""
