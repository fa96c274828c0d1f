"""Planning moves: straight lines, the paths along them, and their timing."""
