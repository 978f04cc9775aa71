<?xml version="1.0"?>
<!--
  arm6r with a parallel gripper on its flange. The link tcp lies between the fingertips, 0.1 m from tool0.
  finger_joint is half of the opening: 0 is shut, and 0.04 is open by 80 mm.
-->
<robot name="arm6r_gripper" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="arm6r.urdf"/>

  <!-- A link that is one solid box, with its centre at (0, y, z). -->
  <xacro:macro name="box_link" params="name mass a b c y z material">
    <link name="${name}">
      <inertial>
        <origin xyz="0 ${y} ${z}"/>
        <mass value="${mass}"/>
        <inertia ixx="${mass * (b * b + c * c) / 12}" iyy="${mass * (a * a + c * c) / 12}"
                 izz="${mass * (a * a + b * b) / 12}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <visual>
        <origin xyz="0 ${y} ${z}"/>
        <geometry><box size="${a} ${b} ${c}"/></geometry>
        <material name="${material}"/>
      </visual>
      <collision>
        <origin xyz="0 ${y} ${z}"/>
        <geometry><box size="${a} ${b} ${c}"/></geometry>
      </collision>
    </link>
  </xacro:macro>

  <joint name="hand_mount" type="fixed">
    <parent link="tool0"/>
    <child link="hand"/>
  </joint>
  <xacro:box_link name="hand" mass="0.3" a="0.05" b="0.11" c="0.045" y="0" z="0.0225" material="shell"/>

  <joint name="finger_joint" type="prismatic">
    <parent link="hand"/>
    <child link="left_finger"/>
    <origin xyz="0 0 0.045"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" velocity="0.1" effort="40"/>
  </joint>
  <xacro:box_link name="left_finger" mass="0.02" a="0.02" b="0.01" c="0.06" y="0.005" z="0.03" material="motor"/>

  <joint name="right_finger_joint" type="prismatic">
    <parent link="hand"/>
    <child link="right_finger"/>
    <origin xyz="0 0 0.045"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" velocity="0.1" effort="40"/>
    <mimic joint="finger_joint"/>
  </joint>
  <xacro:box_link name="right_finger" mass="0.02" a="0.02" b="0.01" c="0.06" y="-0.005" z="0.03" material="motor"/>

  <joint name="tcp_mount" type="fixed">
    <parent link="hand"/>
    <child link="tcp"/>
    <origin xyz="0 0 0.1"/>
  </joint>
  <link name="tcp"/>
</robot>
