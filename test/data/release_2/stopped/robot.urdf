<robot name="cartpole">
  <link name="rail">
    <visual>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <box size="2.3 0.04 0.04" />
      </geometry>
      <material name="0.55 0.58 0.62 1.0">
        <color rgba="0.55 0.58 0.62 1.0" />
      </material>
    </visual>
    <visual>
      <origin xyz="-1.17 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <box size="0.04 0.12 0.16" />
      </geometry>
      <material name="0.55 0.58 0.62 1.0">
        <color rgba="0.55 0.58 0.62 1.0" />
      </material>
    </visual>
    <visual>
      <origin xyz="1.17 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <box size="0.04 0.12 0.16" />
      </geometry>
      <material name="0.55 0.58 0.62 1.0">
        <color rgba="0.55 0.58 0.62 1.0" />
      </material>
    </visual>
  </link>
  <link name="cart">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="2.0" />
      <inertia ixx="0.005" ixy="0.0" ixz="0.0" iyy="0.018" iyz="0.0" izz="0.018" />
    </inertial>
    <visual>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <box size="0.3 0.12 0.12" />
      </geometry>
      <material name="0.13 0.42 0.75 1.0">
        <color rgba="0.13 0.42 0.75 1.0" />
      </material>
    </visual>
  </link>
  <link name="pole">
    <inertial>
      <origin xyz="0.0 0.0 0.5" rpy="0.0 0.0 0.0" />
      <mass value="0.2" />
      <inertia ixx="0.016666666666666666" ixy="0.0" ixz="0.0" iyy="0.016666666666666666" iyz="0.0" izz="0.0" />
    </inertial>
    <visual>
      <origin xyz="0.0 0.0 0.5" rpy="0.0 0.0 0.0" />
      <geometry>
        <cylinder radius="0.02" length="1.0" />
      </geometry>
      <material name="0.95 0.5 0.12 1.0">
        <color rgba="0.95 0.5 0.12 1.0" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.0 0.0 0.0" rpy="1.5707963 0.0 0.0" />
      <geometry>
        <cylinder radius="0.036" length="0.06" />
      </geometry>
      <material name="0.55 0.58 0.62 1.0">
        <color rgba="0.55 0.58 0.62 1.0" />
      </material>
    </visual>
  </link>
  <link name="tip" />
  <joint name="slider" type="prismatic">
    <parent link="rail" />
    <child link="cart" />
    <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
    <axis xyz="1.0 0.0 0.0" />
    <dynamics damping="0.0" friction="0.0" />
    <limit effort="5.0" velocity="10.0" lower="-1.0" upper="1.0" />
  </joint>
  <joint name="hinge" type="continuous">
    <parent link="cart" />
    <child link="pole" />
    <origin xyz="0.0 -0.09 0.0" rpy="0.0 0.0 0.0" />
    <axis xyz="0.0 1.0 0.0" />
    <dynamics damping="0.0" friction="0.0" />
    <limit effort="0.0" velocity="0.0" />
  </joint>
  <joint name="tip_mount" type="fixed">
    <parent link="pole" />
    <child link="tip" />
    <origin xyz="0.0 0.0 1.0" rpy="0.0 0.0 0.0" />
  </joint>
</robot>