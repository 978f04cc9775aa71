"""Other libraries, set up as laws that the scenarios can run."""
