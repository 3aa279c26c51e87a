"""Chi-square, classifiers, topics and clusters."""
