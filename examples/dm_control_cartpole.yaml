# The environment's reward multiplies its terms, so effort and travel cost little until the pole is up.
/**:
  ros__parameters:
    model: {urdf: dm_control_cartpole.urdf}
    joints:
      slider: {max_effort: 10.0, position_weight: 2.0, velocity_weight: 0.02, effort_weight: 0.005}
      hinge: {position_weight: 3.0, velocity_weight: 0.1}
    mpc: {horizon: 3.0, steps: 120, guesses: 24}
    mrt: {rate: 100.0}
