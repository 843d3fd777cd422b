"""Each study's page. Its introduction is the main findings, all computed from the results."""
