"""Metrics and threshold calibration."""
