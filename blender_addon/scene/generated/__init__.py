"""Finds the objects, collections and markers that bakes have generated, and the user's changes to them."""
