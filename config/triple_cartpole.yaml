# Swing three poles up with one cart. All but the force limit is derived.
/**:
  ros__parameters:
    model: {urdf: "package://cartpole_mpc/urdf/triple_cartpole.urdf"}
    joints:
      slider: {max_effort: 40.0}
