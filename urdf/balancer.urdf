<?xml version="1.0"?>
<!-- A two-wheeler of 1 kg, on wheels of 80 mm that are 170 mm apart. x is ahead, and y to the left. -->
<robot name="balancer">
  <material name="tyre"><color rgba="0.16 0.17 0.19 1"/></material>
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>

  <link name="body">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="0.9"/>
      <inertia ixx="0.0045" iyy="0.0035" izz="0.0016" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.014" length="0.14"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.08"/>
      <geometry><box size="0.045 0.13 0.13"/></geometry>
      <material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0.004 0 0.16"/>
      <geometry><box size="0.053 0.1 0.03"/></geometry>
      <material name="orange"/>
    </visual>
  </link>

  <joint name="imu_mount" type="fixed">
    <parent link="body"/>
    <child link="imu"/>
    <origin xyz="0 0 0.1"/>
  </joint>
  <link name="imu"/>

  <joint name="left" type="continuous">
    <parent link="body"/>
    <child link="left_wheel"/>
    <origin xyz="0 0.085 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="left_wheel">
    <inertial>
      <mass value="0.05"/>
      <inertia ixx="0.000028" iyy="0.00005" izz="0.000028" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.04" length="0.024"/></geometry>
      <material name="tyre"/>
    </visual>
    <visual>
      <geometry><box size="0.06 0.026 0.01"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="right" type="continuous">
    <parent link="body"/>
    <child link="right_wheel"/>
    <origin xyz="0 -0.085 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="right_wheel">
    <inertial>
      <mass value="0.05"/>
      <inertia ixx="0.000028" iyy="0.00005" izz="0.000028" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.04" length="0.024"/></geometry>
      <material name="tyre"/>
    </visual>
    <visual>
      <geometry><box size="0.06 0.026 0.01"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
</robot>
