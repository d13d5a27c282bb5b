/**:
  ros__parameters:
    version: 1
    model:
      urdf: package://cartpole_mpc/urdf/pendubot.urdf
    joints:
      shoulder:
        encoder_noise: 1.0e-4
      elbow:
        max_effort: 6
        encoder_noise: 1.0e-4
    mpc:
      urgency: 0.75
    mrt:
      rate: 500
      adapt: true
      estimator: true
