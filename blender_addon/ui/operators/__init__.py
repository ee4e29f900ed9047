"""The commands behind buttons and menus."""
