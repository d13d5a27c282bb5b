# These values no longer follow the URDF. Delete a key to have it derived again.
/**:
  ros__parameters:
    version: 1
    model:
      urdf: package://cartpole_mpc/urdf/cartpole.urdf
      gravity: 9.8
    joints:
      slider:
        max_effort: 5.0
        min_effort: -4.0
        min_position: -1.0
        max_position: 1.0
        max_velocity: 3.0
        initial_position: 0.0
        initial_velocity: 0.0
        target_position: 0.25
        position_weight: 2.0
        velocity_weight: 0.1
        effort_weight: 0.1
        final_position_weight: 50.0
        final_velocity_weight: 10.0
        wrap: false
        encoder_noise: 0.0001
      hinge:
        min_position: -1000000.0
        max_position: 1000000.0
        max_velocity: 1000000.0
        initial_position: 3.14
        initial_velocity: 0.0
        target_position: 0.0
        position_weight: 10.0
        velocity_weight: 0.1
        final_position_weight: 100.0
        final_velocity_weight: 10.0
        wrap: true
        encoder_noise: 0.001
    mpc:
      horizon: 5.0
      steps: 100
      rate: 100.0
      integrator: semi_implicit_euler
      iterations: 4
      guesses: 12
      warm_start: true
      feedback: false
      policy_nodes: 5001
      limit_margin: 0.1
    mrt:
      rate: 400.0
      delay: 0.03
      estimator: true
      policy_timeout: 0.5
      measurement_timeout: 0.1
      controller: cart
    plant:
      backend: mujoco
      lockstep: false
      seed: 11
      command_timeout: 0.1
      delay: 0.03
      measure_velocity: false
      mass_error: 0.15
      end_stops: true
      initial_noise: 0.0
      process_noise: 0.0
      push_link: tip
      push_force:
      - 0.3
      - 0.0
      - 0.0
      push_times:
      - 10.0
      push_duration: 0.1
      wrench_sensors:
      - slider
      - hinge
      camera: false
      camera_rate: 15.0
      camera_width: 320
      camera_height: 240
      joints:
        slider:
          resolution: 0.0001
          position_noise: 0.0
          velocity_noise: 0.0
          mass_scale: 1.0
          extra_damping: 0.1
          extra_friction: 0.02
          steady_effort: 0.4
          position_spread: 0.0
          velocity_spread: 0.0
        hinge:
          resolution: 0.00153398
          position_noise: 0.0002
          velocity_noise: 0.0
          mass_scale: 1.0
          extra_damping: 0.001
          extra_friction: 0.0
          steady_effort: 0.0
          position_spread: 0.0
          velocity_spread: 0.0
    dashboard:
      port: 8123
