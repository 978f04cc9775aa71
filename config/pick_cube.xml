<!-- For sim_arm's physics_scene: the loose cube of examples/pick_and_place.py, 4 cm wide. -->
<mujoco>
  <worldbody>
    <body name="cube" pos="0.5 0.22 0.02">
      <freejoint/>
      <geom type="box" size="0.02 0.02 0.02" mass="0.1" solref="0.005 1"/>
    </body>
  </worldbody>
</mujoco>
