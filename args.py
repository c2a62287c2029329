"""The three scripts' settings as argparse namespaces, for your own scripts. They live in bidaf/settings.py."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from bidaf import BidafError
from bidaf.commands import setup, test, train
from bidaf.commands.flags import Flags


def get_setup_args(arguments: Sequence[str] | None = None) -> Namespace:
    return _parse(setup.FLAGS, arguments)


def get_train_args(arguments: Sequence[str] | None = None) -> Namespace:
    return _parse(train.FLAGS, arguments)


def get_test_args(arguments: Sequence[str] | None = None) -> Namespace:
    return _parse(test.FLAGS, arguments)


def _parse(flags: Flags, arguments: Sequence[str] | None) -> Namespace:
    try:
        return flags.namespace(sys.argv[1:] if arguments is None else arguments)
    except BidafError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
