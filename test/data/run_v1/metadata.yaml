rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 100000000
  files:
  - duration:
      nanoseconds: 100000000
    message_count: 93
    path: run_v1.mcap
    starting_time:
      nanoseconds_since_epoch: 1798203952320635150
  message_count: 93
  relative_file_paths:
  - run_v1.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1798203952320635150
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 41
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 41
    topic_metadata:
      name: /effort_command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 11
    topic_metadata:
      name: /mpc_policy
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64MultiArray
      type_description_hash: 
        RIHS01_1025ddc6b9552d191f89ef1a8d2f60f3d373e28b283d8891ddcc974e8c55397f
  version: 8
