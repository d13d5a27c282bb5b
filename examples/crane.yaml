# Carry the load 2 m along the bridge's rails. The cable's target is to hang, not to stand up.
/**:
  ros__parameters:
    model: {urdf: crane.urdf}
    joints:
      bridge:
        max_effort: 20.0
        initial_position: -1.0
        target_position: 1.0
        position_weight: 40.0
        velocity_weight: 20.0
      trolley:
        max_effort: 12.0
        initial_position: 0.0
        target_position: 0.0
        position_weight: 40.0
        velocity_weight: 20.0
      sway_x: {initial_position: 0.0, target_position: 0.0}
      sway_y: {initial_position: 0.0, target_position: 0.0}
