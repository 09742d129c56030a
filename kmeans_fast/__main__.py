"""`python -m kmeans_fast` is the `kmeans-fast` command."""

import sys

from kmeans_fast.cli import main

if __name__ == "__main__":
    sys.exit(main())
