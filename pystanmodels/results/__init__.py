"""A fit, and the forms in which it is shown and kept."""
