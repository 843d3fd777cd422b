"""Models: a table in, a Stan program's data out, and its draws back under the user's labels."""
