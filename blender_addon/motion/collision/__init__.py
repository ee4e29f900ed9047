"""Where rays and moving bodies meet triangles. It knows nothing of behaviors."""
