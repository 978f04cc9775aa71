"""What is drawn of an arm, for RViz and Matplotlib alike. Imports neither."""
