"""The `bidaf` command. Each verb is a module with a `run(config)`, imported only when called."""

import os
import sys
from collections.abc import Sequence
lazy from importlib.metadata import version

from bidaf.commands.process import prepare_process
from bidaf.errors import BidafError
lazy from bidaf.commands.flags import Command

VERBS = {
    "setup": "download, check, tokenise and cache data and word vectors",
    "train": "train a reader, resume a run, or fine-tune",
    "test": "evaluate a reader on a split, and write the leaderboard CSV",
    "score": "give the official metrics for a file of predictions",
    "check": "say what is in a data file",
    "predict": "answer the questions of any data file",
    "ask": "answer a question from files or folders",
    "serve": "answer over HTTP, and in a browser",
    "augment": "make more training data: EDA, generated or unanswerable questions, span refinement",
    "reproduce": "run a folder of set-ups, and tabulate the results",
    "export": "write a reader as a Hugging Face folder, or for ONNX",
}


def main(arguments: Sequence[str] | None = None) -> int:
    verb, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if verb not in VERBS:
            return _no_verb(verb)
        prepare_process()
        command = Command(verb)
        command.module.run(command.parse(rest))
    except BrokenPipeError:  # as in `bidaf check F | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (BidafError, OSError) as error:
        message = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        print(f"bidaf {verb}: error: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"bidaf {verb}: interrupted.", file=sys.stderr)
        return 130
    return 0


def _no_verb(word: str) -> int:
    if word == "--version":
        print(version("bidaf"))
        return 0
    listing = "".join(f"  {verb:<11}{job}\n" for verb, job in VERBS.items())
    usage = f"usage: bidaf COMMAND [flags]\n\n{listing}\n`bidaf COMMAND --help` lists a command's flags."
    if word in ("-h", "--help"):
        print(usage)
        return 0
    print(f"bidaf: error: there is no command {word!r}.\n\n{usage}", file=sys.stderr)
    return 2
