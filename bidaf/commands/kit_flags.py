"""Flags that users know from the course's starter kits and that have no part here."""

import logging
from collections.abc import Collection, Sequence

from bidaf.commands.robustqa_kit import equivalent_commands
from bidaf.errors import BidafError
from bidaf.settings import SPLITS

log = logging.getLogger(__name__)

_KIT_FILES = [
    *(f"{split}_{kind}_file" for split in SPLITS for kind in ("record", "eval", "meta")),
    *(f"{unit}{kind}_file" for unit in ("word", "char") for kind in ("_emb", "2idx")),
    "answer_file",
]
# Leaving these out cannot change the result, so they only draw a note.
HARMLESS = {
    "num_workers": "batches are cut from memory-mapped arrays, without worker processes",
    "glove_num_vecs": "the vectors are counted as they are read",
    "hidden_size": "a checkpoint holds its own settings",
    "char_dim": "it is a flag of `train`, and a checkpoint holds its own settings",
    "char_limit": "it is a flag of `train`, and a checkpoint holds its own settings",
}
REPLACED = dict.fromkeys(_KIT_FILES, "everything preprocessed lives under --data_dir") | dict.fromkeys(
    ["para_limit", "test_para_limit", "test_ques_limit", "ques_limit", "ans_limit"],
    "no example is dropped for its length; see `train`'s --window, --ques_limit and --max_ans_len",
)
REPLACED |= {
    "run_name": "use --name",
    "eval_every": "use --eval_steps, which counts examples, not batches",
    **dict.fromkeys(["train_dir", "train_datasets"], "give files or folders to --train_file"),
    "val_dir": "give files or folders to --dev_file",
    **dict.fromkeys(["eval_dir", "eval_datasets"], "give files or folders to `test`'s --dev_file or --test_file"),
    **dict.fromkeys(["train", "eval"], "`train` trains, and `test` evaluates"),
    "recompute_features": "the cache follows the files' content, so it is never stale",
    "visualize_predictions": "text samples are on unless --num_visuals is 0",
}


def without_kit_flags(arguments: Sequence[str], own_flags: Collection[str]) -> list[str]:
    if {"--do_train", "--do_eval"} & set(arguments):
        commands = "\n  ".join(equivalent_commands(arguments))
        raise BidafError(f"--do-train and --do-eval are the RobustQA kit's flags. Here, run:\n  {commands}")
    kept, remaining = [], iter(arguments)
    for argument in remaining:
        name, has_value, _ = argument.removeprefix("--").partition("=")
        if not argument.startswith("--") or name in own_flags or name not in HARMLESS | REPLACED:
            kept.append(argument)
        elif name in REPLACED:
            raise BidafError(f"--{name} is not needed here: {REPLACED[name]}.")
        else:
            log.warning(f"--{name} has no effect here: {HARMLESS[name]}.")
            if not has_value:
                next(remaining, None)
    return kept
