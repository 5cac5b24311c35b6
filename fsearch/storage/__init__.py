"""The stored formats: results, checkpoints and benchmark stores. None contains a pickle."""
