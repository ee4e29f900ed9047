"""Actions and keys: the user's animation, and the bake that is spliced over it."""
