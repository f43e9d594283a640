"""The steps after the model: from candidates to changes, masks and the verdict."""
