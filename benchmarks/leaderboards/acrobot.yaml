# The weights and the horizon come from a search on the boards' scores.
/**:
  ros__parameters:
    version: 1
    model:
      urdf: package://cartpole_mpc/urdf/pendubot.urdf
    joints:
      shoulder:
        encoder_noise: 1.0e-4
        position_weight: 0.089
        velocity_weight: 0.043
        final_position_weight: 380
        final_velocity_weight: 30
      elbow:
        encoder_noise: 1.0e-4
        max_effort: 6
        effort_weight: 5
        position_weight: 0.089
        velocity_weight: 0.043
        final_position_weight: 380
        final_velocity_weight: 30
    mpc:
      horizon: 1.2
      steps: 100
      recovery_urgency: 1
      recovery_horizon: 0.55
    mrt:
      guard: false  # the boards' faults and pulls are to be ridden out
      rate: 500
      adapt: true
      estimator: true
