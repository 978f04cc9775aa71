<?xml version="1.0"?>
<!--
  arm7r on a cart of 0.5 x 0.44 m with two driven wheels. base_footprint lies on the floor, between the wheels.
  The wheels have a radius of 0.1 m, and are 0.4 m apart.
-->
<robot name="mobile_arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <link name="base_footprint"/>
  <xacro:include filename="arm7r.urdf"/>

  <xacro:macro name="solid_link" params="name material rpy *geometry">
    <link name="${name}">
      <visual>
        <origin rpy="${rpy}"/>
        <xacro:insert_block name="geometry"/>
        <material name="${material}"/>
      </visual>
      <collision>
        <origin rpy="${rpy}"/>
        <xacro:insert_block name="geometry"/>
      </collision>
    </link>
  </xacro:macro>

  <joint name="cart_mount" type="fixed">
    <parent link="base_footprint"/>
    <child link="cart"/>
    <origin xyz="0 0 0.19"/>
  </joint>
  <xacro:solid_link name="cart" material="shell" rpy="0 0 0">
    <geometry><box size="0.5 0.36 0.28"/></geometry>
  </xacro:solid_link>

  <joint name="arm_mount" type="fixed">
    <parent link="cart"/>
    <child link="base_link"/>
    <origin xyz="0.1 0 0.14"/>
  </joint>

  <xacro:macro name="wheel" params="side y">
    <joint name="${side}_wheel_joint" type="continuous">
      <parent link="base_footprint"/>
      <child link="${side}_wheel"/>
      <origin xyz="0 ${y} 0.1"/>
      <axis xyz="0 1 0"/>
      <limit velocity="20" effort="30"/>
    </joint>
    <xacro:solid_link name="${side}_wheel" material="motor" rpy="${pi / 2} 0 0">
      <geometry><cylinder radius="0.1" length="0.04"/></geometry>
    </xacro:solid_link>
  </xacro:macro>
  <xacro:wheel side="left" y="0.2"/>
  <xacro:wheel side="right" y="-0.2"/>
</robot>
