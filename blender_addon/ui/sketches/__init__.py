"""What the preview shows of a result, as data that needs no window."""
