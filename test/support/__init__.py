"""Helpers for the tests and benchmarks of every package."""
