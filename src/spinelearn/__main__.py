"""`python -m spinelearn`."""

import sys

from spinelearn.cli import main

if __name__ == "__main__":
    sys.exit(main())
