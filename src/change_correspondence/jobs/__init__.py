"""Work on many photos."""
