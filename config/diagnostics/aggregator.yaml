# ros2 run diagnostic_aggregator aggregator_node --ros-args --params-file aggregator.yaml
/**:
  ros__parameters:
    path: cartpole_mpc
    controller:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Controller
      contains: [mpc_node, mrt_node]
      timeout: 2.0
    plant:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Plant
      contains: [simulator_node, board_node]
      timeout: 2.0
      discard_stale: true  # a driver of your own has neither node
