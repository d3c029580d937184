"""What is in a collection, and what is wrong with it: clusters, sample and audit."""
