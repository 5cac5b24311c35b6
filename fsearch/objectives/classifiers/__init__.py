"""Fast paths of classifiers, and the scorer and metrics that they share."""
