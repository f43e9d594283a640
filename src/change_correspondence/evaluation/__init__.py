"""Metrics and reports, for any checkpoint on any labelled pairs."""
