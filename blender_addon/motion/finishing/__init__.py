"""The finishing stage: turns what the laws have left into the result that is previewed and baked."""
