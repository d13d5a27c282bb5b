# These values no longer follow the URDF. Delete a key to have it derived again.
/**:
  ros__parameters:
    version: 1
    model:
      urdf: package://cartpole_mpc/urdf/desktop_rotary.urdf
      gravity: 9.81
    joints:
      shoulder:
        max_voltage: 10.0
        min_position: -1.5708
        max_position: 1.5708
        max_velocity: 1000000.0
        initial_position: 0.0
        initial_velocity: 0.0
        target_position: 0.0
        position_weight: 0.811
        velocity_weight: 0.00238
        effort_weight: 0.0127
        final_position_weight: 2.5
        final_velocity_weight: 0.0236
        wrap: false
        zero: 0.0
        armature: 0.0
        stiffness: 0.002
        torque_constant: 0.042
        resistance: 8.4
        gear_ratio: 1.0
        gain: 1.0
        dead_band: 0.0
        lag: 0.0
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
        velocity_weight: 0.00586
        final_position_weight: 30.8
        final_velocity_weight: 0.0582
        wrap: true
        zero: 0.02
        armature: 0.0
        stiffness: 0.0
    mpc:
      horizon: 0.615
      steps: 50
      urgency: 0.7
      final_lqr: true
      rate: 100.0
      integrator: rk4
      iterations: 4
      guesses: 12
      warm_start: true
      feedback: true
      policy_nodes: 5001
      limit_margin: 0.2
    mrt:
      rate: 400.0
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
      guard: true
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
        shoulder:
          resolution: 0.00306796
          position_noise: 0.0
          velocity_noise: 0.0
          mass_scale: 1.0
          extra_damping: 0.0
          extra_friction: 0.0
          steady_effort: 0.0
          position_spread: 0.0
          velocity_spread: 0.0
        hinge:
          resolution: 0.00306796
          position_noise: 0.0
          velocity_noise: 0.0
          mass_scale: 1.0
          extra_damping: 0.0
          extra_friction: 0.0
          steady_effort: 0.0
          position_spread: 0.0
          velocity_spread: 0.0
          damping: 0.0001
    dashboard:
      port: 8080
