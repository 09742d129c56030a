"""The parts of `elbow`: growing the solutions, scoring them, and choosing one."""
