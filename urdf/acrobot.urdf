<?xml version="1.0"?>
<!-- Two uniform rods of 1 kg, 0.5 m and 0.7 m long, driven at the elbow only. Upright at 0. -->
<robot name="acrobot">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>

  <link name="stand">
    <visual>
      <origin xyz="0 0.07 -0.67"/>
      <geometry><box size="0.06 0.06 1.4"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0.07 -1.385"/>
      <geometry><box size="0.5 0.3 0.03"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="shoulder" type="continuous">
    <parent link="stand"/>
    <child link="upper_arm"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.01"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.25"/>
      <mass value="1"/>
      <inertia ixx="0.020833333333333332" iyy="0.020833333333333332" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.25"/>
      <geometry><cylinder radius="0.02" length="0.5"/></geometry>
      <material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.036" length="0.06"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="elbow" type="continuous">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 -0.05 0.5"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.01"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.35"/>
      <mass value="1"/>
      <inertia ixx="0.040833333333333326" iyy="0.040833333333333326" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.35"/>
      <geometry><cylinder radius="0.02" length="0.7"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.036" length="0.06"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="tip_mount" type="fixed">
    <parent link="forearm"/>
    <child link="tip"/>
    <origin xyz="0 0 0.7"/>
  </joint>
  <link name="tip"/>
</robot>
