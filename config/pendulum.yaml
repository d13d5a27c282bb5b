# A motor too weak to lift the rod outright. The rig, rate and weights are Gymnasium's Pendulum-v1.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/pendulum.urdf", gravity: 10.0}
    joints:
      hinge:
        max_effort: 2.0
        position_weight: 1.0
        velocity_weight: 0.1
        effort_weight: 0.001
        final_position_weight: 10.0
        final_velocity_weight: 1.0
    mpc: {horizon: 4.0, steps: 80, rate: 20.0, integrator: semi_implicit_euler, iterations: 20}
    mrt: {rate: 20.0}
