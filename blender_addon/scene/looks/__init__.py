"""Node trees, and the smoke and the effects that come ready."""
