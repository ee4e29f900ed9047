"""Builds node trees, the default smoke and the ready effects."""
