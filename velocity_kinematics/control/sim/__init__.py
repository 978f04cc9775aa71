"""What `sim_arm` simulates: the controllers, the joints and a force sensor."""
