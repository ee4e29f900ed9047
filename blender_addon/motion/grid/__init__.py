"""Grid movers, which take turns on one board."""
