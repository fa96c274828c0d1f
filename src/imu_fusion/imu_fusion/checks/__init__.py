"""What is wrong with the readings: their units, and sensors that disagree."""
