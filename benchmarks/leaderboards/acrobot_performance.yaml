# The weights and the horizon come from a random search on the board's score.
/**:
  ros__parameters:
    version: 1
    model:
      urdf: package://cartpole_mpc/urdf/pendubot.urdf
    joints:
      shoulder:
        position_weight: 0.089
        velocity_weight: 0.043
        final_position_weight: 380
        final_velocity_weight: 30
      elbow:
        max_effort: 6
        effort_weight: 5
        position_weight: 0.089
        velocity_weight: 0.043
        final_position_weight: 380
        final_velocity_weight: 30
    mpc:
      horizon: 1.2
      steps: 100
    mrt:
      rate: 500
