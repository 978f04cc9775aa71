<?xml version="1.0"?>
<!--
  arm6r with a roll in its upper arm: axes z, y, x, y, x, y, x, so that shoulder and wrist are both
  spherical. It is stretched along x at zero, and reaches 0.9 m from the shoulder.
  The inertias are those of the collision shapes as solids of 1,200 kg/m^3.
-->
<robot name="arm7r">
  <material name="shell"><color rgba="0.82 0.84 0.86 1"/></material>
  <material name="motor"><color rgba="0.4 0.46 0.56 1"/></material>

  <link name="base_link">
    <visual>
      <origin xyz="0 0 0.05" rpy="0 0 0"/>
      <geometry><cylinder radius="0.09" length="0.1"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.05" rpy="0 0 0"/>
      <geometry><cylinder radius="0.09" length="0.1"/></geometry>
    </collision>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base_link"/>
    <child link="link1"/>
    <origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" velocity="3.0" effort="150"/>
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0 0 0.1"/>
      <mass value="2.28"/>
      <inertia ixx="0.00933" ixy="0" ixz="0" iyy="0.00933" iyz="0" izz="0.00345"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.055" length="0.2"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.055" length="0.2"/></geometry>
    </collision>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" velocity="3.0" effort="150"/>
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="0.039 0 0"/>
      <mass value="3.92"/>
      <inertia ixx="0.00855" ixy="0" ixz="0" iyy="0.0202" iyz="0" izz="0.0222"/>
    </inertial>
    <visual>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.045" length="0.2"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.065" length="0.15"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.045" length="0.2"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.065" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="link2"/>
    <child link="link3"/>
    <origin xyz="0.2 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3.1" upper="3.1" velocity="3.0" effort="80"/>
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="0.09 0 0"/>
      <mass value="1.5"/>
      <inertia ixx="0.00137" ixy="0" ixz="0" iyy="0.00637" iyz="0" izz="0.00637"/>
    </inertial>
    <visual>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.042" length="0.2"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0.01 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.048" length="0.02"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.042" length="0.2"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.01 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.048" length="0.02"/></geometry>
    </collision>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="link3"/>
    <child link="link4"/>
    <origin xyz="0.2 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.7" upper="2.7" velocity="3.0" effort="80"/>
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="0.049 0 0"/>
      <mass value="2.22"/>
      <inertia ixx="0.00285" ixy="0" ixz="0" iyy="0.011" iyz="0" izz="0.0116"/>
    </inertial>
    <visual>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.038" length="0.2"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.05" length="0.12"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.038" length="0.2"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.05" length="0.12"/></geometry>
    </collision>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="link4"/>
    <child link="link5"/>
    <origin xyz="0.2 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3.14" upper="3.14" velocity="4.0" effort="30"/>
  </joint>
  <link name="link5">
    <inertial>
      <origin xyz="0.087 0 0"/>
      <mass value="0.9"/>
      <inertia ixx="0.000502" ixy="0" ixz="0" iyy="0.00371" iyz="0" izz="0.00371"/>
    </inertial>
    <visual>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.032" length="0.2"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0.01 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.041" length="0.02"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.1 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.032" length="0.2"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.01 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.041" length="0.02"/></geometry>
    </collision>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="link5"/>
    <child link="link6"/>
    <origin xyz="0.2 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.2" upper="2.2" velocity="4.0" effort="30"/>
  </joint>
  <link name="link6">
    <inertial>
      <origin xyz="0.008 0 0"/>
      <mass value="0.65"/>
      <inertia ixx="0.000568" ixy="0" ixz="0" iyy="0.000544" iyz="0" izz="0.000698"/>
    </inertial>
    <visual>
      <origin xyz="0.03 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.027" length="0.06"/></geometry>
      <material name="shell"/>
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.038" length="0.09"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.03 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.027" length="0.06"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.038" length="0.09"/></geometry>
    </collision>
  </link>

  <joint name="joint7" type="revolute">
    <parent link="link6"/>
    <child link="link7"/>
    <origin xyz="0.06 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-6.28" upper="6.28" velocity="5.0" effort="15"/>
  </joint>
  <link name="link7">
    <inertial>
      <origin xyz="0.02 0 0.009"/>
      <mass value="0.23"/>
      <inertia ixx="0.000213" ixy="0" ixz="0.000004" iyy="0.000174" iyz="0" izz="0.000092"/>
    </inertial>
    <visual>
      <origin xyz="0.02 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.035" length="0.04"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.02 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.035" length="0.04"/></geometry>
    </collision>
    <!-- The camera's housing. -->
    <visual>
      <origin xyz="0.018 0 0.05" rpy="0 0 0"/>
      <geometry><box size="0.024 0.05 0.03"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.018 0 0.05" rpy="0 0 0"/>
      <geometry><box size="0.024 0.05 0.03"/></geometry>
    </collision>
  </link>

  <!-- z points out of the flange. -->
  <joint name="tool_mount" type="fixed">
    <parent link="link7"/>
    <child link="tool0"/>
    <origin xyz="0.04 0 0" rpy="1.5707963267948966 0 1.5707963267948966"/>
  </joint>
  <link name="tool0"/>

  <!-- An optical frame: z looks where the tool points, x to the right, y down. -->
  <joint name="camera_mount" type="fixed">
    <parent link="link7"/>
    <child link="camera_optical_frame"/>
    <origin xyz="0.03 0 0.05" rpy="-1.5707963267948966 0 -1.5707963267948966"/>
  </joint>
  <link name="camera_optical_frame"/>
</robot>
