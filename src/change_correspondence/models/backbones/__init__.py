"""Pretrained networks that describe one image."""
