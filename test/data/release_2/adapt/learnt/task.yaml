/**:
  ros__parameters:
    model:
      urdf: robot.urdf
    joints:
      slider:
        max_voltage: 12.0
        torque_constant: 0.04
        resistance: 8.0
        gear_ratio: 200.0
        dead_band: 1.5
        lag: 0.02
        gain: 0.9924869
        static_friction: 2.334156
    mrt:
      rate: 200.0
      adapt: true
    plant:
      measure_velocity: false
      joints:
        slider:
          resolution: 5.0e-05
        hinge:
          resolution: 0.00261799
    mpc:
      rate: 25.0
