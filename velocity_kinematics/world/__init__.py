"""Shapes, which pairs of them count, and their distances."""
