<?xml version="1.0"?>
<!-- An arm of 95 g and 85 mm swings a rod of 24 g and 129 mm. The hinge is 0 when upright. -->
<robot name="desktop_rotary">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>

  <link name="stand">
    <visual>
      <origin xyz="0 0 -0.065"/>
      <geometry><box size="0.1 0.1 0.1"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.01"/>
      <geometry><cylinder radius="0.006" length="0.02"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="stand"/>
    <child link="arm"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.5708" upper="1.5708" effort="0.05" velocity="200"/>
    <dynamics damping="0.00027"/>
  </joint>
  <link name="arm">
    <inertial>
      <origin xyz="0 -0.0425 0"/>
      <mass value="0.095"/>
      <inertia ixx="5.7198e-05" iyy="0" izz="5.7198e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.0345 0"/>
      <geometry><box size="0.012 0.095 0.012"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="hinge" type="continuous">
    <parent link="arm"/>
    <child link="pole"/>
    <origin xyz="0 -0.085 0"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.00005"/>
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.0645"/>
      <mass value="0.024"/>
      <inertia ixx="3.3282e-05" iyy="3.3282e-05" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.0645"/>
      <geometry><cylinder radius="0.0022" length="0.129"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.0043" length="0.0065"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="tip_mount" type="fixed">
    <parent link="pole"/>
    <child link="tip"/>
    <origin xyz="0 0 0.129"/>
  </joint>
  <link name="tip"/>
</robot>
