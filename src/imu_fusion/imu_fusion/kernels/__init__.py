"""The compiled hot loops."""
