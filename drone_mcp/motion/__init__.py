"""Trajectories, and the space that they take."""
