# The cartpole task on a plant with a real rig's faults. The controller is told only the delay.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/cartpole.urdf", gravity: 9.81}
    joints:
      slider:
        max_effort: 5.0
        position_weight: 2.0
        velocity_weight: 0.1
        effort_weight: 0.1
        final_position_weight: 50.0
        final_velocity_weight: 10.0
      hinge:
        initial_position: 3.14
        position_weight: 10.0
        velocity_weight: 0.1
        final_position_weight: 100.0
        final_velocity_weight: 10.0
    mpc: {horizon: 5.0, steps: 100}
    mrt: {delay: 0.03}
    plant:
      delay: 0.03
      measure_velocity: false
      mass_error: 0.15
      end_stops: true
      push_link: tip
      push_force: [0.3, 0.0, 0.0]
      push_times: [10.0]
      joints:
        slider: {resolution: 0.0001, steady_effort: 0.4, extra_damping: 0.1, extra_friction: 0.02}
        hinge: {resolution: 0.00153398, position_noise: 0.0002, extra_damping: 0.001}
