"""Speed, measured beside other libraries in one run. docs/speed.md has the method and the figures."""
