"""Actions and keys: the user's own, and a bake's over them."""
