"""The optimal control problem, its solver and the compile cache."""
