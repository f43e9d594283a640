"""Stages 2 and 3: alignment and pairing. Nothing here knows any architecture."""
