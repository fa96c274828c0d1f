"""A chain over time: straight lines, and the cycle that follows goals."""
