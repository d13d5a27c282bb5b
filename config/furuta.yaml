# Swing a pole up with a rotating arm. All but the torque limit is derived.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/furuta.urdf"}
    joints:
      shoulder: {max_effort: 0.15}
