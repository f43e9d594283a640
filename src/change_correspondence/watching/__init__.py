"""Finds the lasting changes in a sequence of frames."""
