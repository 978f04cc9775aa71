<!-- For sim_arm's physics_scene: a door. Its origin is the handle, 0.4 m from the hinge. -->
<mujoco>
  <worldbody>
    <body name="door" pos="0.7788 0 0.2125">
      <joint pos="0.05 -0.4 0" axis="0 0 1" frictionloss="0.5" solreffriction="0.004 1"/>
      <geom type="box" size="0.01 0.22 0.19" pos="0.05 -0.18 0" mass="3" contype="0" conaffinity="0"/>
    </body>
  </worldbody>
</mujoco>
