/**:
  ros__parameters:
    version: 1
    model:
      urdf: package://cartpole_mpc/urdf/pendubot.urdf
    joints:
      shoulder:
        max_effort: 6
    mpc:
      urgency: 1
    mrt:
      rate: 500
