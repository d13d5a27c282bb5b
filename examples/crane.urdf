<?xml version="1.0"?>
<!-- A gantry crane: a bridge along x, a trolley along y, and a load of 2 kg on a cable of 1 m. -->
<robot name="crane">
  <material name="steel"><color rgba="0.55 0.58 0.62 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.5 0.12 1"/></material>
  <link name="frame">
    <visual>
      <origin xyz="0 -1.1 0"/>
      <geometry><box size="3.2 0.04 0.04"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 1.1 0"/>
      <geometry><box size="3.2 0.04 0.04"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="bridge" type="prismatic">
    <parent link="frame"/>
    <child link="girder"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.5" upper="1.5" effort="20" velocity="2"/>
    <dynamics damping="1"/>
  </joint>
  <link name="girder">
    <inertial><mass value="4"/></inertial>
    <visual>
      <geometry><box size="0.06 2.2 0.06"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="trolley" type="prismatic">
    <parent link="girder"/>
    <child link="carriage"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1" upper="1" effort="12" velocity="2"/>
    <dynamics damping="1"/>
  </joint>
  <link name="carriage">
    <inertial><mass value="2"/></inertial>
    <visual>
      <geometry><box size="0.2 0.2 0.1"/></geometry>
      <material name="blue"/>
    </visual>
  </link>
  <!-- Two hinges make the cable's pivot. Both are 0 when it hangs straight down. -->
  <joint name="sway_x" type="continuous">
    <parent link="carriage"/>
    <child link="swivel"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <link name="swivel">
    <inertial>
      <mass value="0.05"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="sway_y" type="continuous">
    <parent link="swivel"/>
    <child link="cable"/>
    <axis xyz="1 0 0"/>
  </joint>
  <link name="cable">
    <visual>
      <origin xyz="0 0 -0.5"/>
      <geometry><cylinder radius="0.005" length="1"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="hook" type="fixed">
    <parent link="cable"/>
    <child link="load"/>
    <origin xyz="0 0 -1"/>
  </joint>
  <link name="load">
    <inertial>
      <mass value="2"/>
      <inertia ixx="0.005" iyy="0.005" izz="0.005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><sphere radius="0.08"/></geometry>
      <material name="orange"/>
    </visual>
  </link>
</robot>
