# A cheap DC motor with a dead band, lag and sticky friction, and only encoders to see by.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/dc_cart.urdf"}
    joints:
      slider:
        max_voltage: 12.0
        torque_constant: 0.04
        resistance: 8.0
        gear_ratio: 200.0
        dead_band: 1.5
        lag: 0.02
        friction: 1.5
        static_friction: 2.4
        counts: 20000.0
        full_scale: 12.0
        home: ends
      hinge: {counts: 2400.0}
    mrt: {rate: 200.0}
    plant: {measure_velocity: false}
