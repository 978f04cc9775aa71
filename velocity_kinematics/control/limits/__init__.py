"""What must hold: margins that stay at or above zero, and their gradients."""
