"""The default architecture: align first, then compare."""
