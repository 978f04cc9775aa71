"""The four executables."""
