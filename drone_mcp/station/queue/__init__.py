"""The work queue: tasks, the drone agents that take them, their console and costs."""
