"""What can be learned from a model and its draws."""
