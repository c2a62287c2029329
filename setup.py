"""Download and preprocess the data. This is not a build script: install with `pip install .`."""

import sys

from bidaf.commands import main

if __name__ == "__main__":
    sys.exit(main(["setup", *sys.argv[1:]]))
