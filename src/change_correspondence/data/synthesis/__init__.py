"""Labelled pairs made from single photos."""
