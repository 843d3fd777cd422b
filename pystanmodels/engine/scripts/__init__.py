"""Scripts for a child Python, where Ctrl-C can stop them and they cannot disturb the user's process."""
