# What release 2 offered beyond release 1, all of which it offered too. It is a record: do not edit it.

names: [Cost, Limit, simulate]

attributes:
  Controller: [estimate, reason, setpoint, learnt]
  Controller.setpoint: [position, velocity]
  simulate(): [times, positions, velocities, commands, verdict]
  terms(s): [t, q, v, u]

signatures:
  Controller: [task, terms=None]
  Controller.enable: [enabled=True]
  Controller.set_weights: [Q=None, R=None, Q_f=None]
  Mpc: [task, terms=None]
  Policy.evaluate: [t, x]
  Cost: [residual, weight=1.0, name='']
  Limit: [expression, lower=None, upper=None, name='']
  simulate: [task, duration=10.0, controller=None, out=None]

enums:
  Mode:
    EXCITING: exciting

# With mrt.adapt on the cartpole task, in Controller.learnt and in the MRT's status.
learnt: [cart.mass, slider.damping, slider.friction, pole.mass, pole.centre, pole.inertia,
  hinge.damping, hinge.friction, slider.gain, delay]

# A key that the cartpole's drive lacks is tried on another `task`.
task_keys:
  terms.<name>:
    type: float
    range: [-1000000000000.0, 1000000000000.0]
    live: true
  joints.<joint>.max_voltage:
    type: float
    range: [1.0e-09, 1000000.0]
    live: true
    task: dc_cart
    needs:
      joints.slider.dead_band: 0.0
  joints.<joint>.max_acceleration:
    type: float
    range: [1.0e-09, 1000000.0]
    live: true
    task: stepper_cart
  joints.<joint>.zero:
    type: float
    range: [-1000000.0, 1000000.0]
    default: 0.0
    live: false
  joints.<joint>.damping:
    type: float
    range: [0.0, 1000000.0]
    live: false
  joints.<joint>.friction:
    type: float
    range: [0.0, 1000000.0]
    live: false
  joints.<joint>.static_friction:
    type: float
    range: [0.0, 1000000.0]
    live: false
  joints.<joint>.armature:
    type: float
    range: [0.0, 1000000.0]
    default: 0.0
    live: false
  joints.<joint>.stiffness:
    type: float
    range: [0.0, 1000000.0]
    default: 0.0
    live: false
  joints.<joint>.torque_constant:
    type: float
    range: [1.0e-09, 1000000.0]
    live: false
    task: dc_cart
  joints.<joint>.resistance:
    type: float
    range: [1.0e-09, 1000000.0]
    live: false
    task: dc_cart
  joints.<joint>.gear_ratio:
    type: float
    range: [1.0e-09, 1000000.0]
    live: false
    task: dc_cart
  joints.<joint>.gain:
    type: float
    range: [-1000.0, 1000.0]
    default: 1.0
    live: false
  joints.<joint>.dead_band:
    type: float
    examples: [0.0, 999999.0]
    default: 0.0
    live: false
    needs:
      joints.slider.max_effort: 1000000.0
  joints.<joint>.lag:
    type: float
    range: [0.0, 10.0]
    default: 0.0
    live: false
  joints.<joint>.max_slew:
    type: float
    range: [1.0e-06, 1000000.0]
    default: 1000000.0
    live: false
  joints.<joint>.command_interface:
    type: str
    choices: [velocity, position]
    live: false
    task: stepper_cart
  mpc.urgency:
    type: float
    range: [0.0, 1.0]
    default: 0.5
    live: true
  mpc.equilibrium:
    type: str
    examples: [down, up]
    default: ''
    live: true
  mpc.final_lqr:
    type: bool
    choices: [false, true]
    live: false
  mrt.start_enabled:
    type: bool
    choices: [false, true]
    default: true
    live: false
  mrt.swing_up:
    type: bool
    choices: [false, true]
    default: true
    live: false
  mrt.standby:
    type: bool
    choices: [false, true]
    default: false
    live: false
  mrt.adapt:
    type: bool
    choices: [false, true]
    default: false
    live: false
  mrt.excite:
    type: bool
    choices: [false, true]
    default: false
    live: false
  mrt.guard:
    type: bool
    choices: [false, true]
    live: false
  plant.joints.<joint>.zero:
    type: float
    range: [-1000000.0, 1000000.0]
    live: false
  plant.joints.<joint>.damping:
    type: float
    range: [0.0, 1000000.0]
    live: false
  plant.joints.<joint>.friction:
    type: float
    range: [0.0, 1000000.0]
    live: false
  plant.joints.<joint>.static_friction:
    type: float
    range: [0.0, 1000000.0]
    live: false
  plant.joints.<joint>.armature:
    type: float
    range: [0.0, 1000000.0]
    live: false
  plant.joints.<joint>.stiffness:
    type: float
    range: [0.0, 1000000.0]
    live: false
  plant.joints.<joint>.torque_constant:
    type: float
    range: [1.0e-09, 1000000.0]
    live: false
    task: dc_cart
  plant.joints.<joint>.resistance:
    type: float
    range: [1.0e-09, 1000000.0]
    live: false
    task: dc_cart
  plant.joints.<joint>.gear_ratio:
    type: float
    range: [1.0e-09, 1000000.0]
    live: false
    task: dc_cart
  plant.joints.<joint>.gain:
    type: float
    range: [-1000.0, 1000.0]
    live: false
  plant.joints.<joint>.dead_band:
    type: float
    range: [0.0, 1000000.0]
    live: false
  plant.joints.<joint>.lag:
    type: float
    range: [0.0, 10.0]
    live: false
  plant.joints.<joint>.max_slew:
    type: float
    range: [1.0e-06, 1000000.0]
    live: false

bundled_tasks:
  dc_cart:
    urdf: package://cartpole_mpc/urdf/dc_cart.urdf
    joints: [slider, hinge]
    actuated: [slider]
    checksum: 1749103580
  desktop_rotary:
    urdf: package://cartpole_mpc/urdf/desktop_rotary.urdf
    joints: [shoulder, hinge]
    actuated: [shoulder]
    checksum: 2754914686
  pendubot:
    urdf: package://cartpole_mpc/urdf/pendubot.urdf
    joints: [shoulder, elbow]
    actuated: [shoulder]
    checksum: 2592291189
  reaction_wheel:
    urdf: package://cartpole_mpc/urdf/reaction_wheel.urdf
    joints: [hinge, wheel]
    actuated: [wheel]
    checksum: 878198465
  stepper_cart:
    urdf: package://cartpole_mpc/urdf/stepper_cart.urdf
    joints: [slider, hinge]
    actuated: [slider]
    checksum: 81478795
  triple_cartpole:
    urdf: package://cartpole_mpc/urdf/triple_cartpole.urdf
    joints: [slider, hinge, elbow, wrist]
    actuated: [slider]
    checksum: 1371269651

commands:
  up:
    flags: [--terms, --excite]
  run:
    flags: [--terms, --excite]
  solve:
    flags: [--terms]
  inspect:
    json:
      units: dict
      equilibria: dict
  sweep:
    flags: [--terms]
  identify:
    flags: [--set, --json, --out, --keep, --column, --namespace, --help]
    json:
      values: dict
      held_out_error: dict
      task: str
      urdf: str
      report: str

identified_value: [name, unit, before, after, deviation, remark]

exit_statuses:
  too poor to fit:
    command: identify cartpole run_v1 --out poor
    status: 1

recording_files: [run.csv]

run_columns: [time, slider.position, hinge.position, slider.velocity, hinge.velocity, slider.command]

launch_arguments:
  terms: ''
  use_sim_time: ''

topics:
  mrt_state:
    type: std_msgs/msg/String
    publishers:
      mrt_node: reliable, volatile
    subscribers:
      mpc_node: reliable, volatile
  mrt_backup:
    type: std_msgs/msg/String
    publishers:
      mpc_node: reliable, transient_local
    subscribers:
      mrt_node: reliable, transient_local

# With mrt.standby.
standby_topics:
  mrt_lead:
    type: std_msgs/msg/String
    publishers:
      mrt_node: reliable, volatile
    subscribers:
      mrt_node: best_effort, volatile

nodes:
  mrt_node:
    services:
      enable: std_srvs/srv/SetBool
  mpc_node:
    writable: [mpc.urgency, mpc.equilibrium]

node_parameters:
  joints.slider.zero: 3
  joints.slider.damping: 3
  joints.slider.friction: 3
  joints.slider.static_friction: 3
  joints.slider.armature: 3
  joints.slider.stiffness: 3
  joints.slider.gain: 3
  joints.slider.dead_band: 3
  joints.slider.lag: 3
  joints.slider.max_slew: 3
  joints.slider.command_interface: 4
  joints.hinge.zero: 3
  joints.hinge.damping: 3
  joints.hinge.friction: 3
  joints.hinge.static_friction: 3
  joints.hinge.armature: 3
  joints.hinge.stiffness: 3
  mpc.urgency: 3
  mpc.equilibrium: 4
  mpc.final_lqr: 1
  mrt.start_enabled: 1
  mrt.swing_up: 1
  mrt.standby: 1
  mrt.adapt: 1
  mrt.excite: 1
  mrt.guard: 1

mrt_state: [robot, disabled, learnt]

# The keys of the MRT's values on /diagnostics, with mrt.standby. See `learnt` too.
mrt_diagnostics: [mode, reason, policy_age, time, late_time, enabled, role]

# One more, once the estimator has seen that the pole's zero is off.
estimated_zero: joints.hinge.zero

# The first names in mpc_observation, with max_slew, lag and mrt.adapt.
observed: [slider, hinge, slider/slew, slider/lag, learnt/0, learnt/1]
