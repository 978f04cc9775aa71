<?xml version="1.0"?>
<!--
  Two arms of seven joints that hang from one waist. Each has the axes z, y, x, y, x, y, x, is stretched
  along x at zero, and reaches 0.7 m from its shoulder. The tips are left_hand and right_hand.
  The inertias are those of the collision shapes as solids of 1,200 kg/m^3.
-->
<robot name="two_arms">
  <material name="shell"><color rgba="0.82 0.84 0.86 1"/></material>
  <material name="motor"><color rgba="0.4 0.46 0.56 1"/></material>

  <link name="base_link">
    <visual>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.1" length="0.2"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1" rpy="0 0 0"/>
      <geometry><cylinder radius="0.1" length="0.2"/></geometry>
    </collision>
  </link>

  <joint name="waist" type="revolute">
    <parent link="base_link"/>
    <child link="torso"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.5" upper="1.5" velocity="1.5" effort="200"/>
  </joint>
  <link name="torso">
    <inertial>
      <origin xyz="0 0 0.392"/>
      <mass value="12.1"/>
      <inertia ixx="0.577" ixy="0" ixz="0" iyy="0.469" iyz="0" izz="0.132"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.275" rpy="0 0 0"/>
      <geometry><cylinder radius="0.06" length="0.55"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.275" rpy="0 0 0"/>
      <geometry><cylinder radius="0.06" length="0.55"/></geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0.58" rpy="0 0 0"/>
      <geometry><box size="0.12 0.54 0.06"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.58" rpy="0 0 0"/>
      <geometry><box size="0.12 0.54 0.06"/></geometry>
    </collision>
  </link>

  <joint name="left_joint1" type="revolute">
    <parent link="torso"/>
    <child link="left_link1"/>
    <origin xyz="0 0.22 0.55"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" velocity="3.0" effort="80"/>
  </joint>
  <link name="left_link1">
    <inertial>
      <origin xyz="0 0 -0.05"/>
      <mass value="0.46"/>
      <inertia ixx="0.000526" ixy="0" ixz="0" iyy="0.000526" iyz="0" izz="0.000283"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05" rpy="0 0 0"/>
      <geometry><cylinder radius="0.035" length="0.1"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.05" rpy="0 0 0"/>
      <geometry><cylinder radius="0.035" length="0.1"/></geometry>
    </collision>
  </link>

  <joint name="left_joint2" type="revolute">
    <parent link="left_link1"/>
    <child link="left_link2"/>
    <origin xyz="0 0 -0.1"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="3.0" effort="80"/>
  </joint>
  <link name="left_link2">
    <inertial>
      <origin xyz="0.038 0 0"/>
      <mass value="1.38"/>
      <inertia ixx="0.00124" ixy="0" ixz="0" iyy="0.00415" iyz="0" izz="0.00426"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.045" length="0.09"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.045" length="0.09"/></geometry>
    </collision>
    <visual>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.035" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.035" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="left_joint3" type="revolute">
    <parent link="left_link2"/>
    <child link="left_link3"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3.1" upper="3.1" velocity="3.0" effort="40"/>
  </joint>
  <link name="left_link3">
    <inertial>
      <origin xyz="0.075 0 0"/>
      <mass value="0.58"/>
      <inertia ixx="0.000296" ixy="0" ixz="0" iyy="0.00123" iyz="0" izz="0.00123"/>
    </inertial>
    <visual>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.032" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.032" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="left_joint4" type="revolute">
    <parent link="left_link3"/>
    <child link="left_link4"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" velocity="3.0" effort="40"/>
  </joint>
  <link name="left_link4">
    <inertial>
      <origin xyz="0.038 0 0"/>
      <mass value="0.88"/>
      <inertia ixx="0.000563" ixy="0" ixz="0" iyy="0.00247" iyz="0" izz="0.00254"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.038" length="0.08"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.038" length="0.08"/></geometry>
    </collision>
    <visual>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.028" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.028" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="left_joint5" type="revolute">
    <parent link="left_link4"/>
    <child link="left_link5"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3.14" upper="3.14" velocity="4.0" effort="15"/>
  </joint>
  <link name="left_link5">
    <inertial>
      <origin xyz="0.075 0 0"/>
      <mass value="0.33"/>
      <inertia ixx="0.000094" ixy="0" ixz="0" iyy="0.000658" iyz="0" izz="0.000658"/>
    </inertial>
    <visual>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.024" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.024" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="left_joint6" type="revolute">
    <parent link="left_link5"/>
    <child link="left_link6"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="4.0" effort="15"/>
  </joint>
  <link name="left_link6">
    <inertial>
      <origin xyz="0.011 0 0"/>
      <mass value="0.32"/>
      <inertia ixx="0.000144" ixy="0" ixz="0" iyy="0.000238" iyz="0" izz="0.000264"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.03" length="0.064"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.03" length="0.064"/></geometry>
    </collision>
    <visual>
      <origin xyz="0.035 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.02" length="0.07"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.035 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.02" length="0.07"/></geometry>
    </collision>
  </link>

  <joint name="left_joint7" type="revolute">
    <parent link="left_link6"/>
    <child link="left_link7"/>
    <origin xyz="0.07 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3.14" upper="3.14" velocity="5.0" effort="10"/>
  </joint>
  <link name="left_link7">
    <inertial>
      <origin xyz="0.015 0 0"/>
      <mass value="0.09"/>
      <inertia ixx="0.000035" ixy="0" ixz="0" iyy="0.000024" iyz="0" izz="0.000024"/>
    </inertial>
    <visual>
      <origin xyz="0.015 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.028" length="0.03"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.015 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.028" length="0.03"/></geometry>
    </collision>
  </link>

  <!-- z points out of the flange. -->
  <joint name="left_mount" type="fixed">
    <parent link="left_link7"/>
    <child link="left_hand"/>
    <origin xyz="0.03 0 0" rpy="1.5707963267948966 0 1.5707963267948966"/>
  </joint>
  <link name="left_hand"/>

  <joint name="right_joint1" type="revolute">
    <parent link="torso"/>
    <child link="right_link1"/>
    <origin xyz="0 -0.22 0.55"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" velocity="3.0" effort="80"/>
  </joint>
  <link name="right_link1">
    <inertial>
      <origin xyz="0 0 -0.05"/>
      <mass value="0.46"/>
      <inertia ixx="0.000526" ixy="0" ixz="0" iyy="0.000526" iyz="0" izz="0.000283"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05" rpy="0 0 0"/>
      <geometry><cylinder radius="0.035" length="0.1"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.05" rpy="0 0 0"/>
      <geometry><cylinder radius="0.035" length="0.1"/></geometry>
    </collision>
  </link>

  <joint name="right_joint2" type="revolute">
    <parent link="right_link1"/>
    <child link="right_link2"/>
    <origin xyz="0 0 -0.1"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="3.0" effort="80"/>
  </joint>
  <link name="right_link2">
    <inertial>
      <origin xyz="0.038 0 0"/>
      <mass value="1.38"/>
      <inertia ixx="0.00124" ixy="0" ixz="0" iyy="0.00415" iyz="0" izz="0.00426"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.045" length="0.09"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.045" length="0.09"/></geometry>
    </collision>
    <visual>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.035" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.035" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="right_joint3" type="revolute">
    <parent link="right_link2"/>
    <child link="right_link3"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3.1" upper="3.1" velocity="3.0" effort="40"/>
  </joint>
  <link name="right_link3">
    <inertial>
      <origin xyz="0.075 0 0"/>
      <mass value="0.58"/>
      <inertia ixx="0.000296" ixy="0" ixz="0" iyy="0.00123" iyz="0" izz="0.00123"/>
    </inertial>
    <visual>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.032" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.032" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="right_joint4" type="revolute">
    <parent link="right_link3"/>
    <child link="right_link4"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" velocity="3.0" effort="40"/>
  </joint>
  <link name="right_link4">
    <inertial>
      <origin xyz="0.038 0 0"/>
      <mass value="0.88"/>
      <inertia ixx="0.000563" ixy="0" ixz="0" iyy="0.00247" iyz="0" izz="0.00254"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.038" length="0.08"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.038" length="0.08"/></geometry>
    </collision>
    <visual>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.028" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.028" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="right_joint5" type="revolute">
    <parent link="right_link4"/>
    <child link="right_link5"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3.14" upper="3.14" velocity="4.0" effort="15"/>
  </joint>
  <link name="right_link5">
    <inertial>
      <origin xyz="0.075 0 0"/>
      <mass value="0.33"/>
      <inertia ixx="0.000094" ixy="0" ixz="0" iyy="0.000658" iyz="0" izz="0.000658"/>
    </inertial>
    <visual>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.024" length="0.15"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.075 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.024" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="right_joint6" type="revolute">
    <parent link="right_link5"/>
    <child link="right_link6"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="4.0" effort="15"/>
  </joint>
  <link name="right_link6">
    <inertial>
      <origin xyz="0.011 0 0"/>
      <mass value="0.32"/>
      <inertia ixx="0.000144" ixy="0" ixz="0" iyy="0.000238" iyz="0" izz="0.000264"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.03" length="0.064"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.03" length="0.064"/></geometry>
    </collision>
    <visual>
      <origin xyz="0.035 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.02" length="0.07"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0.035 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.02" length="0.07"/></geometry>
    </collision>
  </link>

  <joint name="right_joint7" type="revolute">
    <parent link="right_link6"/>
    <child link="right_link7"/>
    <origin xyz="0.07 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-3.14" upper="3.14" velocity="5.0" effort="10"/>
  </joint>
  <link name="right_link7">
    <inertial>
      <origin xyz="0.015 0 0"/>
      <mass value="0.09"/>
      <inertia ixx="0.000035" ixy="0" ixz="0" iyy="0.000024" iyz="0" izz="0.000024"/>
    </inertial>
    <visual>
      <origin xyz="0.015 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.028" length="0.03"/></geometry>
      <material name="motor"/>
    </visual>
    <collision>
      <origin xyz="0.015 0 0" rpy="0 1.5707963267948966 0"/>
      <geometry><cylinder radius="0.028" length="0.03"/></geometry>
    </collision>
  </link>

  <!-- z points out of the flange. -->
  <joint name="right_mount" type="fixed">
    <parent link="right_link7"/>
    <child link="right_hand"/>
    <origin xyz="0.03 0 0" rpy="1.5707963267948966 0 1.5707963267948966"/>
  </joint>
  <link name="right_hand"/>
</robot>
