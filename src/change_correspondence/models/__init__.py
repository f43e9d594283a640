"""Stage 1: networks that propose changed objects in each view."""
