"""Labelled pairs, and their synthesis from single photos."""
