# A stepper on a short rail, commanded by acceleration, with 80 steps a mm.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/stepper_cart.urdf"}
    joints:
      slider: {max_acceleration: 9.5, max_velocity: 0.6, counts: 80000.0, home: ends}
      hinge: {counts: 2400.0}
    mrt: {rate: 200.0}
    plant: {measure_velocity: false}
