# A desk-top rotary pendulum, after Quanser's Qube-Servo 2. The spring is its encoder's cable.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/desktop_rotary.urdf"}
    joints:
      shoulder: {max_voltage: 10.0, torque_constant: 0.042, resistance: 8.4, stiffness: 0.002}
    plant:
      measure_velocity: false
      joints:
        shoulder: {resolution: 0.00306796}
        hinge: {resolution: 0.00306796}
