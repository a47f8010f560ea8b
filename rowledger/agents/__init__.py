"""Language models as a method: the client, the single shot, the CodeAgent and its sandbox."""
