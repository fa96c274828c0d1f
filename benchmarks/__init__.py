"""Gyrokin beside its peers. `./run bench [NAME...]` runs them."""
