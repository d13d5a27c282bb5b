# The problem of OCS2's cart-pole example: no rail, no running state cost, plain quadratic errors.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/cartpole.urdf", gravity: 9.81}
    joints:
      slider:
        max_effort: 5.0
        min_position: -1.0e+6
        max_position: 1.0e+6
        position_weight: 0.0
        velocity_weight: 0.0
        effort_weight: 0.1
        final_position_weight: 1.0
        final_velocity_weight: 1.0
      hinge:
        initial_position: 3.14
        wrap: false
        position_weight: 0.0
        velocity_weight: 0.0
        final_position_weight: 5.0
        final_velocity_weight: 1.0
    mpc: {horizon: 5.0, steps: 100, iterations: 1, guesses: 1, limit_margin: 0.0}
