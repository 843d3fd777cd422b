"""`python -m pystanmodels` is the command line."""

from pystanmodels.cli import main

if __name__ == "__main__":
    main()
