# Swing the pole up with 5 N, on a rail of 2 m.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/cartpole.urdf", gravity: 9.81}
    joints:
      slider:
        max_effort: 5.0
        min_position: -1.0
        max_position: 1.0
        target_position: 0.0
        position_weight: 2.0
        velocity_weight: 0.1
        effort_weight: 0.1
        final_position_weight: 50.0
        final_velocity_weight: 10.0
      hinge:
        initial_position: 3.14
        target_position: 0.0
        position_weight: 10.0
        velocity_weight: 0.1
        final_position_weight: 100.0
        final_velocity_weight: 10.0
    mpc: {horizon: 5.0, steps: 100, rate: 100.0}
    mrt: {rate: 400.0, delay: 0.0}
    plant: {backend: mujoco}
