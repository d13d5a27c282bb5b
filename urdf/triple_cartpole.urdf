<?xml version="1.0"?>
<!-- A cart of 1 kg with three uniform rods, each of 0.2 kg and 0.5 m. Upright at 0. -->
<robot name="triple_cartpole">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>
  <material name="brown"><color rgba="0.6 0.42 0.28 1"/></material>
  <material name="sky"><color rgba="0.35 0.68 0.9 1"/></material>

  <link name="rail">
    <visual>
      <geometry><box size="4.3 0.04 0.04"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="-2.17 0 0"/>
      <geometry><box size="0.04 0.12 0.16"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="2.17 0 0"/>
      <geometry><box size="0.04 0.12 0.16"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="slider" type="prismatic">
    <parent link="rail"/>
    <child link="cart"/>
    <axis xyz="1 0 0"/>
    <limit lower="-2" upper="2" effort="40" velocity="10"/>
  </joint>
  <link name="cart">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="1"/>
      <inertia ixx="0.005" iyy="0.018" izz="0.018" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><box size="0.3 0.12 0.12"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="hinge" type="continuous">
    <parent link="cart"/>
    <child link="lower_pole"/>
    <origin xyz="0 -0.09 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="lower_pole">
    <inertial>
      <origin xyz="0 0 0.25"/>
      <mass value="0.2"/>
      <inertia ixx="0.004166666666666667" iyy="0.004166666666666667" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.25"/>
      <geometry><cylinder radius="0.02" length="0.5"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.036" length="0.06"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="elbow" type="continuous">
    <parent link="lower_pole"/>
    <child link="middle_pole"/>
    <origin xyz="0 -0.05 0.5"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="middle_pole">
    <inertial>
      <origin xyz="0 0 0.25"/>
      <mass value="0.2"/>
      <inertia ixx="0.004166666666666667" iyy="0.004166666666666667" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.25"/>
      <geometry><cylinder radius="0.02" length="0.5"/></geometry>
      <material name="sky"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.036" length="0.06"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="wrist" type="continuous">
    <parent link="middle_pole"/>
    <child link="upper_pole"/>
    <origin xyz="0 -0.05 0.5"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="upper_pole">
    <inertial>
      <origin xyz="0 0 0.25"/>
      <mass value="0.2"/>
      <inertia ixx="0.004166666666666667" iyy="0.004166666666666667" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.25"/>
      <geometry><cylinder radius="0.02" length="0.5"/></geometry>
      <material name="brown"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
      <geometry><cylinder radius="0.036" length="0.06"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <joint name="tip_mount" type="fixed">
    <parent link="upper_pole"/>
    <child link="tip"/>
    <origin xyz="0 0 0.5"/>
  </joint>
  <link name="tip"/>
</robot>
