"""The cartpole-mpc command: argument parsing and printing."""
