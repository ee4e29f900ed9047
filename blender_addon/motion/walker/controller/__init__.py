"""The character controller: moves walkers' solids through the world without passing through it."""
