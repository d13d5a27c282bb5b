# The weights and the horizon come from a search on the boards' scores.
/**:
  ros__parameters:
    version: 1
    model:
      urdf: package://cartpole_mpc/urdf/pendubot.urdf
    joints:
      shoulder:
        encoder_noise: 1.0e-4
        max_effort: 6
        effort_weight: 3
        position_weight: 0.17
        velocity_weight: 0.23
        final_position_weight: 300
        final_velocity_weight: 24
      elbow:
        encoder_noise: 1.0e-4
        position_weight: 0.13
        velocity_weight: 0.078
        final_position_weight: 62
        final_velocity_weight: 2700
    mpc:
      horizon: 1.6
      steps: 160
      recovery_urgency: 1
      recovery_horizon: 0.45
    mrt:
      guard: false  # the boards' faults and pulls are to be ridden out
      rate: 500
      adapt: true
      estimator: true
