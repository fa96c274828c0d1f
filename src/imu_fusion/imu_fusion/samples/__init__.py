"""From readings, as a device gives them, to samples in SI units."""
