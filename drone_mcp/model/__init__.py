"""What the parts tell each other: status, grant and goal."""
