# What release 1.0.0 read from the files under test/data. It is a record: do not edit it.

# Where the acceleration of each model was taken.
q_v_tau: [[0.1, 0.7], [0.2, -0.3], [1.0, 0.0]]

task_files:
  release_1/written.yaml:
    actuated: [slider]
    acceleration: [0.13326645957505928, 9.317108286744487]
    values:
      version: 1
      model.urdf: package://cartpole_mpc/urdf/cartpole.urdf
      model.gravity: 9.8
      joints.slider.max_effort: 5.0
      joints.slider.min_effort: -4.0
      joints.slider.min_position: -1.0
      joints.slider.max_position: 1.0
      joints.slider.max_velocity: 3.0
      joints.slider.min_velocity: -3.0
      joints.slider.initial_position: 0.0
      joints.slider.initial_velocity: 0.0
      joints.slider.target_position: 0.25
      joints.slider.position_weight: 2.0
      joints.slider.velocity_weight: 0.1
      joints.slider.effort_weight: 0.1
      joints.slider.final_position_weight: 50.0
      joints.slider.final_velocity_weight: 10.0
      joints.slider.wrap: false
      joints.slider.encoder_noise: 0.0001
      joints.hinge.min_position: -1000000.0
      joints.hinge.max_position: 1000000.0
      joints.hinge.max_velocity: 1000000.0
      joints.hinge.min_velocity: -1000000.0
      joints.hinge.initial_position: 3.14
      joints.hinge.initial_velocity: 0.0
      joints.hinge.target_position: 0.0
      joints.hinge.position_weight: 10.0
      joints.hinge.velocity_weight: 0.1
      joints.hinge.final_position_weight: 100.0
      joints.hinge.final_velocity_weight: 10.0
      joints.hinge.wrap: true
      joints.hinge.encoder_noise: 0.001
      mpc.horizon: 5.0
      mpc.steps: 100
      mpc.rate: 100.0
      mpc.integrator: semi_implicit_euler
      mpc.iterations: 4
      mpc.guesses: 12
      mpc.warm_start: true
      mpc.feedback: false
      mpc.policy_nodes: 5001
      mpc.limit_margin: 0.1
      mrt.rate: 400.0
      mrt.delay: 0.03
      mrt.estimator: true
      mrt.policy_timeout: 0.5
      mrt.measurement_timeout: 0.1
      mrt.controller: cart
      plant.backend: mujoco
      plant.lockstep: false
      plant.seed: 11
      plant.command_timeout: 0.1
      plant.delay: 0.03
      plant.measure_velocity: false
      plant.mass_error: 0.15
      plant.end_stops: true
      plant.initial_noise: 0.0
      plant.process_noise: 0.0
      plant.push_link: tip
      plant.push_force: [0.3, 0.0, 0.0]
      plant.push_times: [10.0]
      plant.push_duration: 0.1
      plant.wrench_sensors: [slider, hinge]
      plant.camera: false
      plant.camera_rate: 15.0
      plant.camera_width: 320
      plant.camera_height: 240
      plant.joints.slider.resolution: 0.0001
      plant.joints.slider.position_noise: 0.0
      plant.joints.slider.velocity_noise: 0.0
      plant.joints.slider.mass_scale: 1.0
      plant.joints.slider.extra_damping: 0.1
      plant.joints.slider.extra_friction: 0.02
      plant.joints.slider.steady_effort: 0.4
      plant.joints.slider.position_spread: 0.0
      plant.joints.slider.velocity_spread: 0.0
      plant.joints.hinge.resolution: 0.00153398
      plant.joints.hinge.position_noise: 0.0002
      plant.joints.hinge.velocity_noise: 0.0
      plant.joints.hinge.mass_scale: 1.0
      plant.joints.hinge.extra_damping: 0.001
      plant.joints.hinge.extra_friction: 0.0
      plant.joints.hinge.steady_effort: 0.0
      plant.joints.hinge.position_spread: 0.0
      plant.joints.hinge.velocity_spread: 0.0
      dashboard.port: 8123
  release_1/up/task.yaml:
    actuated: [slider]
    acceleration: [0.13291655476491515, 9.327172984993549]
    values:
      version: 1
      model.gravity: 9.81
      joints.slider.max_effort: 5.0
      joints.slider.min_effort: -5.0
      joints.slider.min_position: -1.0
      joints.slider.max_position: 1.0
      joints.slider.max_velocity: 1000000.0
      joints.slider.min_velocity: -1000000.0
      joints.slider.initial_position: 0.0
      joints.slider.initial_velocity: 0.0
      joints.slider.target_position: 0.0
      joints.slider.position_weight: 2.0
      joints.slider.velocity_weight: 0.1
      joints.slider.effort_weight: 0.1
      joints.slider.final_position_weight: 50.0
      joints.slider.final_velocity_weight: 10.0
      joints.slider.wrap: false
      joints.slider.encoder_noise: 0.0001
      joints.hinge.min_position: -1000000.0
      joints.hinge.max_position: 1000000.0
      joints.hinge.max_velocity: 1000000.0
      joints.hinge.min_velocity: -1000000.0
      joints.hinge.initial_position: 0.08
      joints.hinge.initial_velocity: 0.0
      joints.hinge.target_position: 0.0
      joints.hinge.position_weight: 10.0
      joints.hinge.velocity_weight: 0.1
      joints.hinge.final_position_weight: 100.0
      joints.hinge.final_velocity_weight: 10.0
      joints.hinge.wrap: true
      joints.hinge.encoder_noise: 0.001
      mpc.horizon: 5.0
      mpc.steps: 100
      mpc.rate: 10.0
      mpc.integrator: rk4
      mpc.iterations: 4
      mpc.guesses: 12
      mpc.warm_start: true
      mpc.feedback: true
      mpc.policy_nodes: 24
      mpc.limit_margin: 0.03
      mrt.rate: 50.0
      mrt.delay: 0.0
      mrt.estimator: false
      mrt.policy_timeout: 0.5
      mrt.measurement_timeout: 0.1
      mrt.controller: ''
      plant.backend: mujoco
      plant.lockstep: false
      plant.seed: 3
      plant.command_timeout: 0.1
      plant.delay: 0.0
      plant.measure_velocity: true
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
      plant.joints.slider.resolution: 0.0
      plant.joints.slider.position_noise: 0.0
      plant.joints.slider.velocity_noise: 0.0
      plant.joints.slider.mass_scale: 1.0
      plant.joints.slider.extra_damping: 0.0
      plant.joints.slider.extra_friction: 0.0
      plant.joints.slider.steady_effort: 0.0
      plant.joints.slider.position_spread: 0.0
      plant.joints.slider.velocity_spread: 0.0
      plant.joints.hinge.resolution: 0.0
      plant.joints.hinge.position_noise: 0.0
      plant.joints.hinge.velocity_noise: 0.0
      plant.joints.hinge.mass_scale: 1.0
      plant.joints.hinge.extra_damping: 0.0
      plant.joints.hinge.extra_friction: 0.0
      plant.joints.hinge.steady_effort: 0.0
      plant.joints.hinge.position_spread: 0.0
      plant.joints.hinge.velocity_spread: 0.0
      dashboard.port: 8080
  run_v1/task.yaml:
    actuated: [slider]
    acceleration: [0.13291655476491515, 9.327172984993549]
    values:
      version: 1
      model.gravity: 9.81
      joints.slider.max_effort: 5.0
      joints.slider.min_effort: -5.0
      joints.slider.min_position: -1.0
      joints.slider.max_position: 1.0
      joints.slider.max_velocity: 1000000.0
      joints.slider.min_velocity: -1000000.0
      joints.slider.initial_position: 0.0
      joints.slider.initial_velocity: 0.0
      joints.slider.target_position: 0.0
      joints.slider.position_weight: 2.0
      joints.slider.velocity_weight: 0.1
      joints.slider.effort_weight: 0.1
      joints.slider.final_position_weight: 50.0
      joints.slider.final_velocity_weight: 10.0
      joints.slider.wrap: false
      joints.slider.encoder_noise: 0.0001
      joints.hinge.min_position: -1000000.0
      joints.hinge.max_position: 1000000.0
      joints.hinge.max_velocity: 1000000.0
      joints.hinge.min_velocity: -1000000.0
      joints.hinge.initial_position: 3.14
      joints.hinge.initial_velocity: 0.0
      joints.hinge.target_position: 0.0
      joints.hinge.position_weight: 10.0
      joints.hinge.velocity_weight: 0.1
      joints.hinge.final_position_weight: 100.0
      joints.hinge.final_velocity_weight: 10.0
      joints.hinge.wrap: true
      joints.hinge.encoder_noise: 0.001
      mpc.horizon: 5.0
      mpc.steps: 100
      mpc.rate: 100.0
      mpc.integrator: rk4
      mpc.iterations: 4
      mpc.guesses: 12
      mpc.warm_start: true
      mpc.feedback: true
      mpc.policy_nodes: 5001
      mpc.limit_margin: 0.03
      mrt.rate: 400.0
      mrt.delay: 0.0
      mrt.estimator: false
      mrt.policy_timeout: 0.5
      mrt.measurement_timeout: 0.1
      mrt.controller: ''
      plant.backend: mujoco
      plant.lockstep: false
      plant.seed: 7
      plant.command_timeout: 0.1
      plant.delay: 0.0
      plant.measure_velocity: true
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
      plant.joints.slider.resolution: 0.0
      plant.joints.slider.position_noise: 0.0
      plant.joints.slider.velocity_noise: 0.0
      plant.joints.slider.mass_scale: 1.0
      plant.joints.slider.extra_damping: 0.0
      plant.joints.slider.extra_friction: 0.0
      plant.joints.slider.steady_effort: 0.0
      plant.joints.slider.position_spread: 0.0
      plant.joints.slider.velocity_spread: 0.0
      plant.joints.hinge.resolution: 0.0
      plant.joints.hinge.position_noise: 0.0
      plant.joints.hinge.velocity_noise: 0.0
      plant.joints.hinge.mass_scale: 1.0
      plant.joints.hinge.extra_damping: 0.0
      plant.joints.hinge.extra_friction: 0.0
      plant.joints.hinge.steady_effort: 0.0
      plant.joints.hinge.position_spread: 0.0
      plant.joints.hinge.velocity_spread: 0.0
      dashboard.port: 8080

# Solve times are in ms. 7.125 is a weight that was tuned during the run, so only the bag has it.
recordings:
  release_1/up:
    figures:
      settled: true
      settle_time: 0.2
      duration: 7.0
      final_error:
        slider: -0.00022746301795251167
        hinge: 9.158497749505469e-05
      limit_excess:
        slider: 0.0
        hinge: 0.0
      peak_effort:
        slider: 5.0
      saturated: 0.039886039886039885
    solve_times:
      median: 0.31
      worst: 10.1375
    mentions: ['7.125']
  run_v1:
    figures:
      settled: false
      settle_time: null
      duration: 0.1
      final_error:
        slider: -0.012178465382088001
        hinge: 3.122071385823539
      limit_excess:
        slider: 0.0
        hinge: 0.0
      peak_effort:
        slider: 5.0
      saturated: 1.0
    solve_times:
      median: 0.1837
      worst: 12.2502
    mentions: []
