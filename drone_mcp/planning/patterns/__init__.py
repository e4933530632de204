"""Surveys, orbits and formations, each of which compiles to a route."""
