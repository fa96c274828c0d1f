"""Compiled code. Every pose here is in the chain's start frame, in metres and radians."""
