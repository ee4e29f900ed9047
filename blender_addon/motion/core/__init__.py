"""What every law is given, and what it gives back."""
