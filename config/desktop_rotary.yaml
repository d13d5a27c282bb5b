# A desk-top rotary pendulum, after Quanser's Qube-Servo 2. The spring is its encoder's cable.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/desktop_rotary.urdf"}
    joints:
      shoulder:
        max_voltage: 10.0
        torque_constant: 0.042
        resistance: 8.4
        stiffness: 0.002
        counts: 2048.0
        full_scale: 10.0
        home: ends
      hinge: {counts: 2048.0}
    plant: {measure_velocity: false}
