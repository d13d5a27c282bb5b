"""Laws that take the place of the MPC: the user's own, and two baselines."""
