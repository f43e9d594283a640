"""The steps before the model: loading, framing, and what the pixels say for the verdict."""
