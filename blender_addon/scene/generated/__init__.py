"""What bakes have added to a file: which is which, and what the user has done to it."""
