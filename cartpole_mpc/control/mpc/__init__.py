"""Model predictive control: a state and a target in, a policy out."""
