# Swing a pole up by spinning a wheel. All but the wheel's limits is derived.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/reaction_wheel.urdf"}
    joints:
      wheel: {max_effort: 0.12, max_velocity: 300.0}
