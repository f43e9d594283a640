"""Layers and losses that are not tied to one architecture."""
