"""Cross-validation of any estimator, by a fast path or by refitting."""
