# A stepper on a short rail, commanded by acceleration, with 80 steps a mm.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/stepper_cart.urdf"}
    joints:
      slider: {max_acceleration: 9.5, max_velocity: 0.6}
    mrt: {rate: 200.0}
    plant:
      measure_velocity: false
      joints:
        slider: {resolution: 0.0000125}
        hinge: {resolution: 0.00261799}
