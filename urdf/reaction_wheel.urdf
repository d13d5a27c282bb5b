<?xml version="1.0"?>
<!-- A rod of 0.1 kg and 0.2 m carries a wheel of 0.15 kg at its end. The hinge is 0 when upright. -->
<robot name="reaction_wheel">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>

  <link name="stand">
    <visual>
      <origin xyz="0 0.025 -0.14"/>
      <geometry><box size="0.03 0.02 0.3"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0.025 -0.295"/>
      <geometry><box size="0.2 0.12 0.01"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="hinge" type="continuous">
    <parent link="stand"/>
    <child link="pole"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.0002"/>
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.1"/>
      <mass value="0.1"/>
      <inertia ixx="0.00033333" iyy="0.00033333" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1"/>
      <geometry><box size="0.018 0.012 0.2"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 -0.016 0.2" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.015" length="0.02"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="wheel" type="continuous">
    <parent link="pole"/>
    <child link="disc"/>
    <origin xyz="0 -0.03 0.2"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.00002"/>
  </joint>
  <link name="disc">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.15"/>
      <inertia ixx="0.0003" iyy="0.0006" izz="0.0003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.07" length="0.008"/></geometry>
      <material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 -0.0095 0.035"/>
      <geometry><box size="0.012 0.011 0.065"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
</robot>
