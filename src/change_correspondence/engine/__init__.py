"""Runs the stages. It imports none of the model classes of transformers, which take seconds to load."""
