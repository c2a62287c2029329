"""The same as `bidaf test`."""

import sys

from bidaf.commands import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
