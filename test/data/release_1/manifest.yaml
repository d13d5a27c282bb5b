# What release 1.0.0 offered. It is a record: do not edit it.

names: [Controller, InputError, LinearSystem, Mode, Model, Mpc, PendulumDynamics, Policy, Status,
  StochasticSystem, System, Target, Task, load_task]

attributes:
  Controller: [mode, policy]
  LinearSystem: [A, B, C, D, dt, poles, controllable]
  LinearSystem.lqr(): [gain, cost]
  Model: [joint_names, link_names, gravity, notes]
  Mpc: [task, target]
  Policy: [times, states, inputs, gains, multipliers, cost, status, violation, message, iterations,
    solve_time]
  Task: [model, actuated, initial_state, notes, values, joints, mpc, mrt, plant]

signatures:
  load_task: [source='cartpole', overrides=None]
  Controller: [task]
  Controller.set_target: [target]
  Controller.tune: [changes]
  Controller.step: [t, position, velocity=None]
  Mpc: [task]
  Mpc.reset: []
  Mpc.set_target: [target]
  Mpc.set_weights: [Q=None, R=None, Q_f=None]
  Mpc.tune: [changes]
  Mpc.solve: [t, x, disturbance=None]
  Target: [times, states, inputs=None, events=()]
  Target.set_point: [state]
  Target.state_at: [t]
  Model.from_urdf: [path, gravity=9.81, arguments=None]
  Model.mass_matrix: [q]
  Model.coriolis: [q, v]
  Model.gravity_effort: [q]
  Model.friction: [v]
  Model.energy: [q, v]
  Model.jacobian: [q, link]
  Model.link_poses: [q]
  Model.inverse_dynamics: [q, v, a, wrenches=None]
  Model.forward_dynamics: [q, v, tau, wrenches=None]
  Model.system: [actuated=None]
  System: [f, state_size, input_size, h=None]
  System.derivative: [x, u]
  System.output: [x, u]
  System.step: [x, u, dt, method='rk4']
  System.flow: [x, u, duration]
  System.linearize: [x, u]
  LinearSystem.discretize: [dt]
  LinearSystem.lqr: [Q, R]
  StochasticSystem: [system, dt, noise, mean, covariance]
  StochasticSystem.initial: [rng, batch]
  StochasticSystem.step: [rng, x, u]
  StochasticSystem.sample: [rng, inputs, batch]
  PendulumDynamics: [g=10.0, l=1.0, m=1.0, dt=0.05]
  PendulumDynamics.derivative: [theta, thetad, tau]
  PendulumDynamics.step: [theta, thetad, tau]

enums:
  Mode:
    WAITING: waiting
    TRACKING: tracking
    BALANCING: balancing
    BRAKING: braking
    STOPPED: stopped
  Status:
    CONVERGED: converged
    IMPROVING: improving
    LIMITS_VIOLATED: the plan passes a position or velocity limit
    TARGET_UNREACHABLE: the target is out of reach
    BAD_STATE: the state is not finite; kept the last plan
    DIVERGED: no finite plan was found; kept the last plan

# A derived default is not listed, as it may improve. A key is tried on the cartpole task:
# on `joint` (or else the slider), and with the other keys that the ends of its range `needs`.
task_keys:
  version:
    type: int
    range: [1, 1]
    default: 1
    live: false
  model.arguments.<name>:
    type: str
    examples: ['2.5']
    live: false
  model.urdf:
    type: str
    examples: ['package://cartpole_mpc/urdf/cartpole.urdf']
    live: false
  model.gravity:
    type: float
    range: [0.0, 100.0]
    default: 9.81
    live: false
  joints.<joint>.max_effort:
    type: float
    range: [1.0e-09, 1000000.0]
    live: true
  joints.<joint>.min_effort:
    type: float
    range: [-1000000.0, 0.0]
    live: true
  joints.<joint>.min_position:
    type: float
    examples: [-1000000.0, 0.5]
    live: true
  joints.<joint>.max_position:
    type: float
    examples: [-0.5, 1000000.0]
    live: true
  joints.<joint>.max_velocity:
    type: float
    range: [1.0e-06, 1000000.0]
    default: 1000000.0
    live: true
  joints.<joint>.min_velocity:
    type: float
    range: [-1000000.0, 0.0]
    live: true
  joints.<joint>.initial_position:
    type: float
    range: [-1000000.0, 1000000.0]
    live: false
    joint: hinge
  joints.<joint>.initial_velocity:
    type: float
    range: [-1000.0, 1000.0]
    default: 0.0
    live: false
  joints.<joint>.target_position:
    type: float
    range: [-1000000.0, 1000000.0]
    live: true
    joint: hinge
  joints.<joint>.position_weight:
    type: float
    range: [0.0, 1000000000000.0]
    live: true
  joints.<joint>.velocity_weight:
    type: float
    range: [0.0, 1000000000000.0]
    live: true
  joints.<joint>.effort_weight:
    type: float
    range: [1.0e-15, 1000000000000.0]
    live: true
  joints.<joint>.final_position_weight:
    type: float
    range: [0.0, 1000000000000.0]
    live: true
  joints.<joint>.final_velocity_weight:
    type: float
    range: [0.0, 1000000000000.0]
    live: true
  joints.<joint>.wrap:
    type: bool
    choices: [false, true]
    live: false
    joint: hinge
  joints.<joint>.encoder_noise:
    type: float
    range: [1.0e-09, 1.0]
    live: false
  mpc.horizon:
    type: float
    range: [0.001, 1000.0]
    live: false
    needs:
      mpc.rate: 10000.0
      mrt.rate: 10000.0
  mpc.steps:
    type: int
    range: [2, 5000]
    live: false
  mpc.rate:
    type: float
    range: [0.1, 10000.0]
    default: 100.0
    live: false
    needs:
      mpc.horizon: 20.0
  mpc.integrator:
    type: str
    choices: [euler, semi_implicit_euler, rk4]
    default: rk4
    live: false
  mpc.iterations:
    type: int
    range: [1, 1000]
    default: 4
    live: false
  mpc.guesses:
    type: int
    range: [1, 256]
    default: 12
    live: false
  mpc.warm_start:
    type: bool
    choices: [false, true]
    default: true
    live: false
  mpc.feedback:
    type: bool
    choices: [false, true]
    default: true
    live: false
  mpc.policy_nodes:
    type: int
    range: [2, 5001]
    default: 5001
    live: false
  mpc.limit_margin:
    type: float
    range: [0.0, 0.5]
    live: false
  mrt.rate:
    type: float
    range: [1.0, 10000.0]
    default: 400.0
    live: false
  mrt.delay:
    type: float
    range: [0.0, 1.0]
    default: 0.0
    live: false
  mrt.estimator:
    type: bool
    choices: [false, true]
    default: false
    live: false
  mrt.policy_timeout:
    type: float
    range: [0.001, 1000.0]
    live: false
    needs:
      mpc.rate: 10000.0
      mrt.rate: 10000.0
  mrt.measurement_timeout:
    type: float
    range: [0.001, 1000.0]
    live: false
  mrt.controller:
    type: str
    examples: [cart, /rig/cart]
    default: ''
    live: false
  plant.backend:
    type: str
    choices: [mujoco, dummy, external]
    default: mujoco
    live: false
  plant.lockstep:
    type: bool
    choices: [false, true]
    default: false
    live: false
  plant.seed:
    type: int
    range: [0, 2147483647]
    default: 0
    live: false
  plant.command_timeout:
    type: float
    range: [0.001, 1000.0]
    live: false
  plant.delay:
    type: float
    range: [0.0, 1.0]
    default: 0.0
    live: false
  plant.measure_velocity:
    type: bool
    choices: [false, true]
    default: true
    live: false
  plant.mass_error:
    type: float
    range: [0.0, 0.9]
    default: 0.0
    live: false
  plant.end_stops:
    type: bool
    choices: [false, true]
    default: false
    live: false
  plant.initial_noise:
    type: float
    range: [0.0, 100.0]
    default: 0.0
    live: false
  plant.process_noise:
    type: float
    range: [0.0, 100.0]
    default: 0.0
    live: false
    needs:
      plant.backend: dummy
  plant.push_link:
    type: str
    examples: [tip]
    default: ''
    live: false
  plant.push_force:
    type: list
    examples: [[-1000000.0, 0.0, 1000000.0]]
    default: [0.0, 0.0, 0.0]
    live: false
  plant.push_times:
    type: list
    examples: [[0.0, 1000000.0]]
    default: []
    live: false
  plant.push_duration:
    type: float
    range: [0.001, 1000.0]
    default: 0.1
    live: false
  plant.wrench_sensors:
    type: list
    examples: [[slider, hinge]]
    default: []
    live: false
  plant.camera:
    type: bool
    choices: [false, true]
    default: false
    live: false
  plant.camera_rate:
    type: float
    range: [0.1, 60.0]
    default: 15.0
    live: false
  plant.camera_width:
    type: int
    range: [16, 1920]
    default: 320
    live: false
  plant.camera_height:
    type: int
    range: [16, 1080]
    default: 240
    live: false
  plant.joints.<joint>.resolution:
    type: float
    range: [0.0, 1.0]
    default: 0.0
    live: false
  plant.joints.<joint>.position_noise:
    type: float
    range: [0.0, 1.0]
    default: 0.0
    live: false
  plant.joints.<joint>.velocity_noise:
    type: float
    range: [0.0, 100.0]
    default: 0.0
    live: false
  plant.joints.<joint>.mass_scale:
    type: float
    range: [0.01, 100.0]
    default: 1.0
    live: false
  plant.joints.<joint>.extra_damping:
    type: float
    range: [-1000000.0, 1000000.0]
    default: 0.0
    live: false
  plant.joints.<joint>.extra_friction:
    type: float
    range: [-1000000.0, 1000000.0]
    default: 0.0
    live: false
  plant.joints.<joint>.steady_effort:
    type: float
    range: [-1000000.0, 1000000.0]
    default: 0.0
    live: false
  plant.joints.<joint>.position_spread:
    type: float
    range: [0.0, 1000000.0]
    default: 0.0
    live: false
  plant.joints.<joint>.velocity_spread:
    type: float
    range: [0.0, 1000.0]
    default: 0.0
    live: false
  dashboard.port:
    type: int
    range: [1024, 65535]
    default: 8080
    live: false

bundled_tasks:
  acrobot:
    urdf: package://cartpole_mpc/urdf/acrobot.urdf
    joints: [shoulder, elbow]
    actuated: [elbow]
    checksum: 3952102448
  cartpole:
    urdf: package://cartpole_mpc/urdf/cartpole.urdf
    joints: [slider, hinge]
    actuated: [slider]
    checksum: 887880934
  cartpole_rig:
    urdf: package://cartpole_mpc/urdf/cartpole.urdf
    joints: [slider, hinge]
    actuated: [slider]
    checksum: 887880934
  double_cartpole:
    urdf: package://cartpole_mpc/urdf/double_cartpole.urdf
    joints: [slider, hinge, elbow]
    actuated: [slider]
    checksum: 908427993
  furuta:
    urdf: package://cartpole_mpc/urdf/furuta.urdf
    joints: [shoulder, hinge]
    actuated: [shoulder]
    checksum: 828509930
  ocs2_cartpole:
    urdf: package://cartpole_mpc/urdf/cartpole.urdf
    joints: [slider, hinge]
    actuated: [slider]
    checksum: 887880934
  pendulum:
    urdf: package://cartpole_mpc/urdf/pendulum.urdf
    joints: [hinge]
    actuated: [hinge]
    checksum: 2564495449

executables: [cartpole-mpc, dashboard_node, mpc_node, mrt_node, simulator_node]

commands:
  up:
    flags: [--set, --json, --duration, --out, --plant, --lockstep, --namespace, --dashboard,
      --help]
    json:
      settled: bool
      settle_time: float or NoneType
      duration: float
      final_error: dict
      limit_excess: dict
      peak_effort: dict
      saturated: float
      findings: list
  run:
    flags: [--set, --json, --duration, --out, --plant, --help]
    json:
      settled: bool
      settle_time: float or NoneType
      duration: float
      final_error: dict
      limit_excess: dict
      peak_effort: dict
      saturated: float
      findings: list
      report: str
  solve:
    flags: [--set, --json, --help]
    json:
      cost: float
      violation: float
      iterations: int
      solve_time: float
      final_error: dict
      converged: bool
      status: str
      times: list
      states: list
      inputs: list
  inspect:
    flags: [--set, --json, --write-task, --write-mjcf, --help]
    json:
      joints: list
      actuated: list
      state_size: int
      input_size: int
      masses: dict
      highest_equilibrium: list
      lowest_equilibrium: list
      poles: list
      controllable: bool
      notes: list
      derived: dict
  sweep:
    flags: [--set, --json, --duration, --vary, --seeds, --out, --help]
    json:
      runs: int
      settled: int
      errors: int
      csv: str
      plot: str
  report:
    flags: [--task, --set, --json, --namespace, --out, --help]
    json:
      settled: bool
      settle_time: float or NoneType
      duration: float
      final_error: dict
      limit_excess: dict
      peak_effort: dict
      saturated: float
      findings: list
      report: str

exit_statuses:
  unsettled within one horizon:
    command: run --duration 0.1
    status: 0
  unsettled after one horizon:
    command: run --set joints.slider.max_effort=0.01 --set mpc.horizon=0.5 --duration 0.6
    status: 1
  target out of reach:
    command: solve --set joints.slider.target_position=3
    status: 1
  bad input:
    command: run --set mpc.steps=many
    status: 2

recording_files: ['*.mcap', metadata.yaml, task.yaml, robot.urdf, report.html]

sweep_columns: ['plant.delay,mrt.delay', seed, settled, settle_time, final_error, limit_excess,
  peak_effort, error]

launch_arguments:
  task: cartpole
  plant: ''
  lockstep: ''
  set: ''
  namespace: ''
  rviz: 'false'
  plot: 'false'
  dashboard: 'false'

# Queue depths are left out, as discovery does not carry them.
topics:
  cart/commands:
    type: std_msgs/msg/Float64MultiArray
    publishers:
      mrt_node: reliable, volatile
  /clock:
    type: rosgraph_msgs/msg/Clock
    publishers:
      simulator_node: reliable, volatile
  /diagnostics:
    type: diagnostic_msgs/msg/DiagnosticArray
    publishers:
      mpc_node: reliable, volatile
      mrt_node: reliable, volatile
      simulator_node: reliable, volatile
  effort_command:
    type: sensor_msgs/msg/JointState
    publishers:
      mrt_node: reliable, volatile
    subscribers:
      simulator_node: best_effort, volatile
  external_wrench:
    type: geometry_msgs/msg/WrenchStamped
    subscribers:
      simulator_node: reliable, volatile
  joint_states:
    type: sensor_msgs/msg/JointState
    publishers:
      simulator_node: reliable, volatile
    subscribers:
      mrt_node: best_effort, volatile
  mpc_markers:
    type: visualization_msgs/msg/MarkerArray
    publishers:
      mpc_node: reliable, volatile
  mpc_observation:
    type: sensor_msgs/msg/JointState
    publishers:
      mrt_node: reliable, volatile
    subscribers:
      mpc_node: best_effort, volatile
  mpc_plan:
    type: trajectory_msgs/msg/JointTrajectory
    publishers:
      mpc_node: reliable, volatile
  mpc_policy:
    type: std_msgs/msg/Float64MultiArray
    publishers:
      mpc_node: reliable, volatile
    subscribers:
      mrt_node: best_effort, volatile
  mpc_settings:
    type: std_msgs/msg/String
    publishers:
      mpc_node: reliable, volatile
      mrt_node: reliable, volatile
    subscribers:
      mpc_node: reliable, volatile
      mrt_node: reliable, volatile
  mpc_target:
    type: trajectory_msgs/msg/JointTrajectory
    subscribers:
      mpc_node: reliable, volatile
      mrt_node: reliable, volatile
  stats/cost:
    type: geometry_msgs/msg/Vector3Stamped
    publishers:
      mpc_node: reliable, volatile
  stats/multiplier:
    type: geometry_msgs/msg/Vector3Stamped
    publishers:
      mpc_node: reliable, volatile
  stats/policy_age:
    type: geometry_msgs/msg/Vector3Stamped
    publishers:
      mrt_node: reliable, volatile
  stats/solve_time:
    type: geometry_msgs/msg/Vector3Stamped
    publishers:
      mpc_node: reliable, volatile
  stats/violation:
    type: geometry_msgs/msg/Vector3Stamped
    publishers:
      mpc_node: reliable, volatile
  wrench/hinge:
    type: geometry_msgs/msg/WrenchStamped
    publishers:
      simulator_node: reliable, volatile

camera_topics:
  camera/image_raw:
    type: sensor_msgs/msg/Image
    publishers:
      simulator_node: reliable, volatile
  camera/camera_info:
    type: sensor_msgs/msg/CameraInfo
    publishers:
      simulator_node: reliable, volatile

nodes:
  simulator_node:
    services:
      simulator_reset: std_srvs/srv/Trigger
    writable: []
  mrt_node:
    services: {}
    writable: []
  mpc_node:
    services:
      mpc_reset: std_srvs/srv/Trigger
    writable: [joints.slider.max_effort, joints.slider.min_effort, joints.slider.min_position,
      joints.slider.max_position, joints.slider.max_velocity, joints.slider.min_velocity, joints.slider.target_position,
      joints.slider.position_weight, joints.slider.velocity_weight, joints.slider.effort_weight,
      joints.slider.final_position_weight, joints.slider.final_velocity_weight, joints.hinge.min_position,
      joints.hinge.max_position, joints.hinge.max_velocity, joints.hinge.min_velocity, joints.hinge.target_position,
      joints.hinge.position_weight, joints.hinge.velocity_weight, joints.hinge.final_position_weight,
      joints.hinge.final_velocity_weight]
  dashboard_node:
    services: {}
    writable: []

# Of every node, on the cartpole task. The numbers are those of rcl_interfaces/ParameterType.
node_parameters:
  task: 4
  version: 2
  model.urdf: 4
  model.gravity: 3
  joints.slider.max_effort: 3
  joints.slider.min_effort: 3
  joints.slider.min_position: 3
  joints.slider.max_position: 3
  joints.slider.max_velocity: 3
  joints.slider.min_velocity: 3
  joints.slider.initial_position: 3
  joints.slider.initial_velocity: 3
  joints.slider.target_position: 3
  joints.slider.position_weight: 3
  joints.slider.velocity_weight: 3
  joints.slider.effort_weight: 3
  joints.slider.final_position_weight: 3
  joints.slider.final_velocity_weight: 3
  joints.slider.wrap: 1
  joints.slider.encoder_noise: 3
  joints.hinge.min_position: 3
  joints.hinge.max_position: 3
  joints.hinge.max_velocity: 3
  joints.hinge.min_velocity: 3
  joints.hinge.initial_position: 3
  joints.hinge.initial_velocity: 3
  joints.hinge.target_position: 3
  joints.hinge.position_weight: 3
  joints.hinge.velocity_weight: 3
  joints.hinge.final_position_weight: 3
  joints.hinge.final_velocity_weight: 3
  joints.hinge.wrap: 1
  joints.hinge.encoder_noise: 3
  mpc.horizon: 3
  mpc.steps: 2
  mpc.rate: 3
  mpc.integrator: 4
  mpc.iterations: 2
  mpc.guesses: 2
  mpc.warm_start: 1
  mpc.feedback: 1
  mpc.policy_nodes: 2
  mpc.limit_margin: 3
  mrt.rate: 3
  mrt.delay: 3
  mrt.estimator: 1
  mrt.policy_timeout: 3
  mrt.measurement_timeout: 3
  mrt.controller: 4
  plant.backend: 4
  plant.lockstep: 1
  plant.seed: 2
  plant.command_timeout: 3
  plant.delay: 3
  plant.measure_velocity: 1
  plant.mass_error: 3
  plant.end_stops: 1
  plant.initial_noise: 3
  plant.process_noise: 3
  plant.push_link: 4
  plant.push_force: 8
  plant.push_duration: 3
  plant.wrench_sensors: 9
  plant.camera: 1
  plant.camera_rate: 3
  plant.camera_width: 2
  plant.camera_height: 2
  plant.joints.slider.resolution: 3
  plant.joints.slider.position_noise: 3
  plant.joints.slider.velocity_noise: 3
  plant.joints.slider.mass_scale: 3
  plant.joints.slider.extra_damping: 3
  plant.joints.slider.extra_friction: 3
  plant.joints.slider.steady_effort: 3
  plant.joints.slider.position_spread: 3
  plant.joints.slider.velocity_spread: 3
  plant.joints.hinge.resolution: 3
  plant.joints.hinge.position_noise: 3
  plant.joints.hinge.velocity_noise: 3
  plant.joints.hinge.mass_scale: 3
  plant.joints.hinge.extra_damping: 3
  plant.joints.hinge.extra_friction: 3
  plant.joints.hinge.steady_effort: 3
  plant.joints.hinge.position_spread: 3
  plant.joints.hinge.velocity_spread: 3
  dashboard.port: 2

policy:
  version: 1
  header: [version, robot, revision, status, cost, violation, iterations, solve_time]
  cartpole_row:
    time: 1
    states: 4
    inputs: 1
    gains: 4

settings:
  keys: [robot, revision, changes, target]
  target: [times, states, events]
