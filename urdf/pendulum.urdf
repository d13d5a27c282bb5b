<?xml version="1.0"?>
<!-- A uniform rod of 1 kg and 1 m, driven at its pivot. Upright at 0. -->
<robot name="pendulum">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>

  <link name="stand">
    <visual>
      <origin xyz="0 0.07 -0.57"/>
      <geometry><box size="0.06 0.06 1.2"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0.07 -1.185"/>
      <geometry><box size="0.5 0.3 0.03"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="hinge" type="continuous">
    <parent link="stand"/>
    <child link="pole"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="1"/>
      <inertia ixx="0.08333333333333333" iyy="0.08333333333333333" izz="0" ixy="0" ixz="0" iyz="0"/>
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
