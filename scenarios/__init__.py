"""Closed-loop trials that both the tests and the benchmarks run. The package is not installed."""
