"""What missiles and throws share: paths, their first contact, and arriving on time."""
