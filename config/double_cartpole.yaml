# Swing two poles up with one cart. All but the force limit is derived.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/double_cartpole.urdf"}
    joints:
      slider: {max_effort: 20.0}
