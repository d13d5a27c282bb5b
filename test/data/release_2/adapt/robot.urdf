<robot name="dc_cart">
  <link name="rail">
    <visual>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <box size="0.9 0.02 0.02" />
      </geometry>
      <material name="0.55 0.58 0.62 1.0">
        <color rgba="0.55 0.58 0.62 1.0" />
      </material>
    </visual>
    <visual>
      <origin xyz="-0.45 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <box size="0.015 0.05 0.06" />
      </geometry>
      <material name="0.55 0.58 0.62 1.0">
        <color rgba="0.55 0.58 0.62 1.0" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.45 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <box size="0.015 0.05 0.06" />
      </geometry>
      <material name="0.55 0.58 0.62 1.0">
        <color rgba="0.55 0.58 0.62 1.0" />
      </material>
    </visual>
  </link>
  <link name="cart">
    <inertial>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <mass value="0.5" />
      <inertia ixx="0.0002" ixy="0.0" ixz="0.0" iyy="0.0004" iyz="0.0" izz="0.0004" />
    </inertial>
    <visual>
      <origin xyz="0.0 0.0 0.0" rpy="0.0 0.0 0.0" />
      <geometry>
        <box size="0.08 0.05 0.05" />
      </geometry>
      <material name="0.13 0.42 0.75 1.0">
        <color rgba="0.13 0.42 0.75 1.0" />
      </material>
    </visual>
  </link>
  <link name="pole">
    <inertial>
      <origin xyz="0.0 0.0 0.2" rpy="0.0 0.0 0.0" />
      <mass value="0.12" />
      <inertia ixx="0.0016" ixy="0.0" ixz="0.0" iyy="0.0016" iyz="0.0" izz="0.0" />
    </inertial>
    <visual>
      <origin xyz="0.0 0.0 0.2" rpy="0.0 0.0 0.0" />
      <geometry>
        <cylinder radius="0.0067" length="0.4" />
      </geometry>
      <material name="0.95 0.5 0.12 1.0">
        <color rgba="0.95 0.5 0.12 1.0" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.0 0.0 0.0" rpy="1.5707963 0.0 0.0" />
      <geometry>
        <cylinder radius="0.013" length="0.02" />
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
    <limit effort="20.0" velocity="2.0" lower="-0.4" upper="0.4" />
  </joint>
  <joint name="hinge" type="continuous">
    <parent link="cart" />
    <child link="pole" />
    <origin xyz="0.0 -0.04 0.0" rpy="0.0 0.0 0.0" />
    <axis xyz="0.0 1.0 0.0" />
    <dynamics damping="0.0001" friction="0.0" />
    <limit effort="0.0" velocity="0.0" />
  </joint>
  <joint name="tip_mount" type="fixed">
    <parent link="pole" />
    <child link="tip" />
    <origin xyz="0.0 0.0 0.4" rpy="0.0 0.0 0.0" />
  </joint>
</robot>