# A two-wheeler with 12 V gear motors of 30:1, their encoders, and an IMU.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/balancer.urdf"}
    joints:
      left:
        max_voltage: 12.0
        torque_constant: 0.01
        resistance: 5.0
        gear_ratio: 30.0
        armature: 0.0004
        dead_band: 0.4
        friction: 0.01
        static_friction: 0.015
        counts: 1320.0
        full_scale: 12.0
      right:
        max_voltage: 12.0
        torque_constant: 0.01
        resistance: 5.0
        gear_ratio: 30.0
        armature: 0.0004
        dead_band: 0.4
        friction: 0.01
        static_friction: 0.015
        counts: 1320.0
        full_scale: 12.0
    mrt: {rate: 200.0}
