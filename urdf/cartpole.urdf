<?xml version="1.0"?>
<!-- A cart of 2 kg with a uniform rod of 0.2 kg and 1 m. The hinge is 0 when upright. -->
<robot name="cartpole">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>

  <link name="rail">
    <visual>
      <geometry><box size="2.3 0.04 0.04"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="-1.17 0 0"/>
      <geometry><box size="0.04 0.12 0.16"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="1.17 0 0"/>
      <geometry><box size="0.04 0.12 0.16"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="slider" type="prismatic">
    <parent link="rail"/>
    <child link="cart"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="5" velocity="10"/>
  </joint>
  <link name="cart">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="2"/>
      <inertia ixx="0.005" iyy="0.018" izz="0.018" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><box size="0.3 0.12 0.12"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="hinge" type="continuous">
    <parent link="cart"/>
    <child link="pole"/>
    <origin xyz="0 -0.09 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="0.2"/>
      <inertia ixx="0.016666666666666666" iyy="0.016666666666666666" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.5"/>
      <geometry><cylinder radius="0.02" length="1"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.036" length="0.06"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="tip_mount" type="fixed">
    <parent link="pole"/>
    <child link="tip"/>
    <origin xyz="0 0 1"/>
  </joint>
  <link name="tip"/>
</robot>
