"""Bodies under gravity, aimed or not, that may bounce."""
