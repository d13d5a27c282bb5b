"""The nodes, their messages and the list of processes to start."""
