/**:
  ros__parameters:
    version: 1
    model:
      urdf: package://cartpole_mpc/urdf/pendubot.urdf
    joints:
      elbow:
        max_effort: 6
    mpc:
      urgency: 0.75
    mrt:
      rate: 500
      adapt: true
      estimator: true
