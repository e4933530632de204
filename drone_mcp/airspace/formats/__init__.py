"""Fence files as other programs write them. `reader` is the way in."""
