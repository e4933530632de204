"""From a mission to checked trajectories and their preview."""
