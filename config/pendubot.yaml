# Swing two links up from the shoulder. All but the torque limit is derived.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/pendubot.urdf"}
    joints:
      shoulder: {max_effort: 6.0}
