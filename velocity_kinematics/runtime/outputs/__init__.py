"""What each controller is sent."""
