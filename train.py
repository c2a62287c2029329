"""The same as `bidaf train`."""

import sys

from bidaf.commands import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
