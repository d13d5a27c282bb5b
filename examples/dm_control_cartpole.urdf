<?xml version="1.0"?>
<!-- The masses, inertia, damping and rail of dm_control's cartpole. -->
<robot name="dm_control_cartpole">
  <link name="rail"/>
  <joint name="slider" type="prismatic">
    <parent link="rail"/>
    <child link="cart"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.8" upper="1.8" effort="10" velocity="100"/>
    <dynamics damping="0.0005"/>
  </joint>
  <link name="cart">
    <inertial>
      <mass value="1"/>
      <inertia ixx="0.0108" iyy="0.0167" izz="0.0208" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="hinge" type="continuous">
    <parent link="cart"/>
    <child link="pole"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.000002"/>
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="0.1"/>
      <inertia ixx="0.00942459" iyy="0.00942459" izz="0.0001001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>
