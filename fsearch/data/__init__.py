"""Tables, samples, labels and folds."""
