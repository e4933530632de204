"""Loads the C libraries of message types, which rclpy would do at each one's first use."""

import sys

from rclpy.type_support import check_for_type_support


def load_for_imported_types() -> None:
    """Before a fork, it spares each node 7 MB. It does not join the ROS graph."""
    for name, module in list(sys.modules.items()):
        if name.endswith((".msg", ".srv")):
            for kind in list(vars(module).values()):
                if hasattr(type(kind), "__import_type_support__"):
                    check_for_type_support(kind)
