"""The servo and its law. docs/reference/control-law.md has the equations, and a table of the constants."""
