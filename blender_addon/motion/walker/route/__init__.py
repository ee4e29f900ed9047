"""What each walker is bound for: its goals in turn, where they are, and when it has arrived."""
