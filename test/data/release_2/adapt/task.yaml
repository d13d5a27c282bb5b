/**:
  ros__parameters:
    version: 1
    model:
      urdf: robot.urdf
      gravity: 9.81
    joints:
      slider:
        max_voltage: 12.0
        min_position: -0.4
        max_position: 0.4
        max_velocity: 1000000.0
        initial_position: 0.0
        initial_velocity: 0.0
        target_position: 0.0
        position_weight: 9.62
        velocity_weight: 0.179
        effort_weight: 0.0726
        final_position_weight: 58.7
        final_velocity_weight: 5.45
        wrap: false
        zero: 0.0
        friction: 1.5
        static_friction: 2.4
        armature: 0.0
        stiffness: 0.0
        torque_constant: 0.04
        resistance: 8.0
        gear_ratio: 200.0
        gain: 1.0
        dead_band: 1.5
        lag: 0.02
        max_slew: 1000000.0
        command_interface: effort
      hinge:
        min_position: -1000000.0
        max_position: 1000000.0
        max_velocity: 1000000.0
        initial_position: 3.141592653589793
        initial_velocity: 0.0
        target_position: 0.0
        position_weight: 10.0
        velocity_weight: 0.0372
        final_position_weight: 61.0
        final_velocity_weight: 1.13
        wrap: true
        zero: 0.0
        armature: 0.0
        stiffness: 0.0
    mpc:
      horizon: 1.8
      steps: 68
      urgency: 0.5
      final_lqr: true
      rate: 25.0
      integrator: rk4
      iterations: 4
      guesses: 12
      warm_start: true
      feedback: true
      policy_nodes: 5001
      limit_margin: 0.105
    mrt:
      rate: 200.0
      delay: 0.0
      estimator: false
      policy_timeout: 0.25
      measurement_timeout: 0.1
      controller: ''
      start_enabled: true
      swing_up: true
      standby: false
      adapt: true
      excite: false
    plant:
      backend: mujoco
      lockstep: false
      seed: 0
      command_timeout: 0.1
      delay: 0.0
      measure_velocity: false
      mass_error: 0.0
      end_stops: false
      initial_noise: 0.0
      process_noise: 0.0
      push_link: ''
      push_force:
      - 0.0
      - 0.0
      - 0.0
      push_duration: 0.1
      camera: false
      camera_rate: 15.0
      camera_width: 320
      camera_height: 240
      joints:
        slider:
          resolution: 5.0e-05
          position_noise: 0.0
          velocity_noise: 0.0
          mass_scale: 1.5
          extra_damping: 0.0
          extra_friction: 0.0
          steady_effort: 0.0
          position_spread: 0.0
          velocity_spread: 0.0
        hinge:
          resolution: 0.00261799
          position_noise: 0.0
          velocity_noise: 0.0
          mass_scale: 1.0
          extra_damping: 0.0
          extra_friction: 0.0
          steady_effort: 0.0
          position_spread: 0.0
          velocity_spread: 0.0
    dashboard:
      port: 8080
