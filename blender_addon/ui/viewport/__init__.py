"""What is drawn and dragged in the 3D viewport."""
