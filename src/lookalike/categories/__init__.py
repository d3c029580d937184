"""What the user teaches: labels, and the classifiers that are trained on them."""
