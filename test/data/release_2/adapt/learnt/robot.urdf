<?xml version='1.0' encoding='utf-8'?>
<robot name="dc_cart">
  <!-- A cart of 0.5 kg with a rod of 0.12 kg and 0.4 m. The hinge is 0 when upright. -->
  <material name="steel">
    <color rgba="0.55 0.58 0.62 1" />
  </material>
  <material name="blue">
    <color rgba="0.13 0.42 0.75 1" />
  </material>
  <material name="orange">
    <color rgba="0.95 0.5 0.12 1" />
  </material>
  <link name="rail">
    <visual>
      <geometry>
        <box size="0.9 0.02 0.02" />
      </geometry>
      <material name="steel" />
    </visual>
    <visual>
      <origin xyz="-0.45 0 0" />
      <geometry>
        <box size="0.015 0.05 0.06" />
      </geometry>
      <material name="steel" />
    </visual>
    <visual>
      <origin xyz="0.45 0 0" />
      <geometry>
        <box size="0.015 0.05 0.06" />
      </geometry>
      <material name="steel" />
    </visual>
  </link>
  <joint name="slider" type="prismatic">
    <parent link="rail" />
    <child link="cart" />
    <axis xyz="1 0 0" />
    <limit lower="-0.4" upper="0.4" effort="20" velocity="2" />
    <dynamics damping="0.05427599" friction="1.434156" />
  </joint>
  <link name="cart">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.7516983" />
      <inertia ixx="0.0003006944" ixy="0" ixz="0" iyy="0.0006013737" iyz="0" izz="0.0006013737" />
    </inertial>
    <visual>
      <geometry>
        <box size="0.08 0.05 0.05" />
      </geometry>
      <material name="blue" />
    </visual>
  </link>
  <joint name="hinge" type="continuous">
    <parent link="cart" />
    <child link="pole" />
    <origin xyz="0 -0.04 0" />
    <axis xyz="0 1 0" />
    <dynamics damping="0" friction="0" />
  </joint>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.2002096" />
      <mass value="0.1151704" />
      <inertia ixx="0.001580888" ixy="0" ixz="0" iyy="0.001580888" iyz="0" izz="3.161712e-08" />
    </inertial>
    <visual>
      <origin xyz="0 0 0.2" />
      <geometry>
        <cylinder radius="0.0067" length="0.4" />
      </geometry>
      <material name="orange" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0" />
      <geometry>
        <cylinder radius="0.013" length="0.02" />
      </geometry>
      <material name="steel" />
    </visual>
  </link>
  <joint name="tip_mount" type="fixed">
    <parent link="pole" />
    <child link="tip" />
    <origin xyz="0 0 0.4" />
  </joint>
  <link name="tip" />
</robot>