"""Methods and their results: Search, Ensemble, saving and loading."""
