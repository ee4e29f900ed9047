"""The panels and menus."""
