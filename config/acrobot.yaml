# Swing up by bending the elbow. All but the torque limit is derived.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/acrobot.urdf"}
    joints:
      elbow: {max_effort: 4.0}
