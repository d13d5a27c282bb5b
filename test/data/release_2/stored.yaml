# What release 2 read from the files in this folder. It is a record: do not edit it.

task_files:
  release_2/written.yaml:
    actuated: [shoulder]
    acceleration: [2602.1078732088463, -1893.441850724159]
    values:
      version: 1
      model.urdf: package://cartpole_mpc/urdf/desktop_rotary.urdf
      model.gravity: 9.81
      joints.shoulder.max_voltage: 10.0
      joints.shoulder.min_position: -1.5708
      joints.shoulder.max_position: 1.5708
      joints.shoulder.max_velocity: 1000000.0
      joints.shoulder.min_velocity: -1000000.0
      joints.shoulder.initial_position: 0.0
      joints.shoulder.initial_velocity: 0.0
      joints.shoulder.target_position: 0.0
      joints.shoulder.position_weight: 0.811
      joints.shoulder.velocity_weight: 0.00238
      joints.shoulder.effort_weight: 0.0127
      joints.shoulder.final_position_weight: 2.5
      joints.shoulder.final_velocity_weight: 0.0236
      joints.shoulder.wrap: false
      joints.shoulder.encoder_noise: 0.001
      joints.shoulder.zero: 0.0
      joints.shoulder.damping: 0.00027
      joints.shoulder.friction: 0.0
      joints.shoulder.static_friction: 0.0
      joints.shoulder.armature: 0.0
      joints.shoulder.stiffness: 0.002
      joints.shoulder.torque_constant: 0.042
      joints.shoulder.resistance: 8.4
      joints.shoulder.gear_ratio: 1.0
      joints.shoulder.gain: 1.0
      joints.shoulder.dead_band: 0.0
      joints.shoulder.lag: 0.0
      joints.shoulder.max_slew: 1000000.0
      joints.shoulder.command_interface: effort
      joints.hinge.min_position: -1000000.0
      joints.hinge.max_position: 1000000.0
      joints.hinge.max_velocity: 1000000.0
      joints.hinge.min_velocity: -1000000.0
      joints.hinge.initial_position: 3.141592653589793
      joints.hinge.initial_velocity: 0.0
      joints.hinge.target_position: 0.0
      joints.hinge.position_weight: 10.0
      joints.hinge.velocity_weight: 0.00586
      joints.hinge.final_position_weight: 30.8
      joints.hinge.final_velocity_weight: 0.0582
      joints.hinge.wrap: true
      joints.hinge.encoder_noise: 0.001
      joints.hinge.zero: 0.02
      joints.hinge.damping: 5.0e-05
      joints.hinge.friction: 0.0
      joints.hinge.static_friction: 0.0
      joints.hinge.armature: 0.0
      joints.hinge.stiffness: 0.0
      mpc.horizon: 0.615
      mpc.steps: 50
      mpc.urgency: 0.7
      mpc.equilibrium: ''
      mpc.final_lqr: true
      mpc.rate: 100.0
      mpc.integrator: rk4
      mpc.iterations: 4
      mpc.guesses: 12
      mpc.warm_start: true
      mpc.feedback: true
      mpc.policy_nodes: 5001
      mpc.limit_margin: 0.2
      mrt.rate: 400.0
      mrt.delay: 0.0
      mrt.estimator: false
      mrt.policy_timeout: 0.25
      mrt.measurement_timeout: 0.1
      mrt.controller: ''
      mrt.start_enabled: true
      mrt.swing_up: true
      mrt.standby: false
      mrt.adapt: true
      mrt.excite: false
      mrt.guard: true
      plant.backend: mujoco
      plant.lockstep: false
      plant.seed: 0
      plant.command_timeout: 0.1
      plant.delay: 0.0
      plant.measure_velocity: false
      plant.mass_error: 0.0
      plant.end_stops: false
      plant.initial_noise: 0.0
      plant.process_noise: 0.0
      plant.push_link: ''
      plant.push_force: [0.0, 0.0, 0.0]
      plant.push_times: []
      plant.push_duration: 0.1
      plant.wrench_sensors: []
      plant.camera: false
      plant.camera_rate: 15.0
      plant.camera_width: 320
      plant.camera_height: 240
      plant.joints.shoulder.resolution: 0.00306796
      plant.joints.shoulder.position_noise: 0.0
      plant.joints.shoulder.velocity_noise: 0.0
      plant.joints.shoulder.mass_scale: 1.0
      plant.joints.shoulder.extra_damping: 0.0
      plant.joints.shoulder.extra_friction: 0.0
      plant.joints.shoulder.steady_effort: 0.0
      plant.joints.shoulder.position_spread: 0.0
      plant.joints.shoulder.velocity_spread: 0.0
      plant.joints.hinge.resolution: 0.00306796
      plant.joints.hinge.position_noise: 0.0
      plant.joints.hinge.velocity_noise: 0.0
      plant.joints.hinge.mass_scale: 1.0
      plant.joints.hinge.extra_damping: 0.0
      plant.joints.hinge.extra_friction: 0.0
      plant.joints.hinge.steady_effort: 0.0
      plant.joints.hinge.position_spread: 0.0
      plant.joints.hinge.velocity_spread: 0.0
      plant.joints.hinge.damping: 0.0001
      dashboard.port: 8080
  release_2/adapt/task.yaml:
    actuated: [slider]
    acceleration: [-1.6457546214549605, 28.424130285783434]
    values:
      version: 1
      model.gravity: 9.81
      joints.slider.max_voltage: 12.0
      joints.slider.min_position: -0.4
      joints.slider.max_position: 0.4
      joints.slider.max_velocity: 1000000.0
      joints.slider.min_velocity: -1000000.0
      joints.slider.initial_position: 0.0
      joints.slider.initial_velocity: 0.0
      joints.slider.target_position: 0.0
      joints.slider.position_weight: 9.62
      joints.slider.velocity_weight: 0.179
      joints.slider.effort_weight: 0.0726
      joints.slider.final_position_weight: 58.7
      joints.slider.final_velocity_weight: 5.45
      joints.slider.wrap: false
      joints.slider.encoder_noise: 0.0001
      joints.slider.zero: 0.0
      joints.slider.damping: 0.0
      joints.slider.friction: 1.5
      joints.slider.static_friction: 2.4
      joints.slider.armature: 0.0
      joints.slider.stiffness: 0.0
      joints.slider.torque_constant: 0.04
      joints.slider.resistance: 8.0
      joints.slider.gear_ratio: 200.0
      joints.slider.gain: 1.0
      joints.slider.dead_band: 1.5
      joints.slider.lag: 0.02
      joints.slider.max_slew: 1000000.0
      joints.slider.command_interface: effort
      joints.hinge.min_position: -1000000.0
      joints.hinge.max_position: 1000000.0
      joints.hinge.max_velocity: 1000000.0
      joints.hinge.min_velocity: -1000000.0
      joints.hinge.initial_position: 3.141592653589793
      joints.hinge.initial_velocity: 0.0
      joints.hinge.target_position: 0.0
      joints.hinge.position_weight: 10.0
      joints.hinge.velocity_weight: 0.0372
      joints.hinge.final_position_weight: 61.0
      joints.hinge.final_velocity_weight: 1.13
      joints.hinge.wrap: true
      joints.hinge.encoder_noise: 0.001
      joints.hinge.zero: 0.0
      joints.hinge.damping: 0.0001
      joints.hinge.friction: 0.0
      joints.hinge.static_friction: 0.0
      joints.hinge.armature: 0.0
      joints.hinge.stiffness: 0.0
      mpc.horizon: 1.8
      mpc.steps: 68
      mpc.urgency: 0.5
      mpc.equilibrium: ''
      mpc.final_lqr: true
      mpc.rate: 25.0
      mpc.integrator: rk4
      mpc.iterations: 4
      mpc.guesses: 12
      mpc.warm_start: true
      mpc.feedback: true
      mpc.policy_nodes: 5001
      mpc.limit_margin: 0.105
      mrt.rate: 200.0
      mrt.delay: 0.0
      mrt.estimator: false
      mrt.policy_timeout: 0.25
      mrt.measurement_timeout: 0.1
      mrt.controller: ''
      mrt.start_enabled: true
      mrt.swing_up: true
      mrt.standby: false
      mrt.adapt: true
      mrt.excite: false
      plant.backend: mujoco
      plant.lockstep: false
      plant.seed: 0
      plant.command_timeout: 0.1
      plant.delay: 0.0
      plant.measure_velocity: false
      plant.mass_error: 0.0
      plant.end_stops: false
      plant.initial_noise: 0.0
      plant.process_noise: 0.0
      plant.push_link: ''
      plant.push_force: [0.0, 0.0, 0.0]
      plant.push_times: []
      plant.push_duration: 0.1
      plant.wrench_sensors: []
      plant.camera: false
      plant.camera_rate: 15.0
      plant.camera_width: 320
      plant.camera_height: 240
      plant.joints.slider.resolution: 5.0e-05
      plant.joints.slider.position_noise: 0.0
      plant.joints.slider.velocity_noise: 0.0
      plant.joints.slider.mass_scale: 1.5
      plant.joints.slider.extra_damping: 0.0
      plant.joints.slider.extra_friction: 0.0
      plant.joints.slider.steady_effort: 0.0
      plant.joints.slider.position_spread: 0.0
      plant.joints.slider.velocity_spread: 0.0
      plant.joints.hinge.resolution: 0.00261799
      plant.joints.hinge.position_noise: 0.0
      plant.joints.hinge.velocity_noise: 0.0
      plant.joints.hinge.mass_scale: 1.0
      plant.joints.hinge.extra_damping: 0.0
      plant.joints.hinge.extra_friction: 0.0
      plant.joints.hinge.steady_effort: 0.0
      plant.joints.hinge.position_spread: 0.0
      plant.joints.hinge.velocity_spread: 0.0
      dashboard.port: 8080
  release_2/adapt/learnt/task.yaml:
    actuated: [slider]
    acceleration: [-1.0510319602338518, 26.50459791310474]
    values:
      joints.slider.max_voltage: 12.0
      joints.slider.torque_constant: 0.04
      joints.slider.resistance: 8.0
      joints.slider.gear_ratio: 200.0
      joints.slider.dead_band: 1.5
      joints.slider.lag: 0.02
      joints.slider.gain: 0.9924869
      joints.slider.static_friction: 2.334156
      mrt.rate: 200.0
      mrt.adapt: true
      plant.measure_velocity: false
      plant.joints.slider.resolution: 5.0e-05
      plant.joints.hinge.resolution: 0.00261799
      mpc.rate: 25.0

recordings:
  release_2/adapt:
    figures:
      settled: false
      settle_time: null
      duration: 2.5
      final_error:
        slider: 0.042
        hinge: 0.0785397
      limit_excess:
        slider: 0.0
        hinge: 0.0
      peak_effort:
        slider: 12.0
      saturated: 0.3592814371257485
    solve_times:
      median: 0.4897
      worst: 34.6181
    mentions: [cart.mass, '0.7517', '1.434', '0.9925']
  release_2/stopped:
    figures:
      settled: false
      settle_time: null
      duration: 0.8
      final_error:
        slider: 0.24892385242287005
        hinge: -3.1043400845029265
      limit_excess:
        slider: 0.0
        hinge: 0.0
      peak_effort:
        slider: 5.0
      saturated: 0.19135802469135801
    solve_times:
      median: 0.4052
      worst: 11.9769
    mentions: [disabled, pushes the wrong way]
    marks: ['stopped: disabled: the motor of ''slider'' pushes the wrong way']
