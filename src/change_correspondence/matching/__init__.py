"""Finds how two photos line up. It knows nothing of any architecture."""
