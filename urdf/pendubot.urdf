<?xml version="1.0"?>
<!-- Two links of 0.2 m and 0.3 m, with the masses of DFKI's RealAIGym rig (design C.1). It hangs at 0. -->
<robot name="pendubot">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>

  <link name="stand">
    <visual>
      <origin xyz="0 0.04 -0.27"/>
      <geometry><box size="0.03 0.03 0.58"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0.04 -0.565"/>
      <geometry><box size="0.24 0.14 0.015"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="shoulder" type="continuous">
    <parent link="stand"/>
    <child link="upper_arm"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="0.52346023"/>
      <inertia ixx="0.01094879" iyy="0.01094879" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.1"/>
      <geometry><cylinder radius="0.008" length="0.2"/></geometry>
      <material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.2" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.03" length="0.03"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="elbow" type="continuous">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 -0.035 -0.2"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 -0.25569305"/>
      <mass value="0.62556772"/>
      <inertia ixx="0.0099709" iyy="0.0099709" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.15"/>
      <geometry><cylinder radius="0.008" length="0.3"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.3" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.03" length="0.03"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="tip_mount" type="fixed">
    <parent link="forearm"/>
    <child link="tip"/>
    <origin xyz="0 0 -0.3"/>
  </joint>
  <link name="tip"/>
</robot>
