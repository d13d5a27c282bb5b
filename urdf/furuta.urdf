<?xml version="1.0"?>
<!-- A level arm of 0.2 kg and 0.25 m swings a rod of 0.08 kg and 0.35 m. Upright at 0. -->
<robot name="furuta">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>

  <link name="stand">
    <visual>
      <origin xyz="0 0 -0.2"/>
      <geometry><cylinder radius="0.012" length="0.4"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.41"/>
      <geometry><cylinder radius="0.12" length="0.02"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.055"/>
      <geometry><cylinder radius="0.035" length="0.08"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="shoulder" type="continuous">
    <parent link="stand"/>
    <child link="arm"/>
    <axis xyz="0 0 1"/>
    <dynamics damping="0.001"/>
  </joint>
  <link name="arm">
    <inertial>
      <origin xyz="0 -0.125 0"/>
      <mass value="0.2"/>
      <inertia ixx="0.00104" iyy="1e-05" izz="0.00104" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.105 0"/>
      <geometry><box size="0.025 0.27 0.02"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="hinge" type="continuous">
    <parent link="arm"/>
    <child link="pole"/>
    <origin xyz="0 -0.25 0"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.0001"/>
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.175"/>
      <mass value="0.08"/>
      <inertia ixx="0.0008166666666666665" iyy="0.0008166666666666665" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.175"/>
      <geometry><cylinder radius="0.008" length="0.35"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.0144" length="0.024"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="tip_mount" type="fixed">
    <parent link="pole"/>
    <child link="tip"/>
    <origin xyz="0 0 0.35"/>
  </joint>
  <link name="tip"/>
</robot>
