"""The dh_chain node."""
