"""Turns a command line of the RobustQA kit into the commands that do the same here."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

_DEFAULTS = {
    "run_name": "multitask_distilbert",
    "save_dir": "save",
    "train_datasets": "squad,nat_questions,newsqa",
    "train_dir": "datasets/indomain_train",
    "val_dir": "datasets/indomain_val",
    "eval_dir": "datasets/oodomain_test",
    "eval_datasets": "race,relation_extraction,duorc",
    "sub_file": "",
}
_SAME = ("batch_size", "num_epochs", "lr", "seed", "num_visuals")


def equivalent_commands(arguments: Sequence[str]) -> list[str]:
    parser = argparse.ArgumentParser("train.py", add_help=False, allow_abbrev=False)
    for name, default in (_DEFAULTS | dict.fromkeys(_SAME)).items():
        parser.add_argument(f"--{name}", default=default, type=int if name == "batch_size" else str)
    parser.add_argument("--eval_every", type=int)
    kit = parser.parse_known_args(arguments)[0]

    def files(folder: str, names: str) -> list[str]:
        return [Path(folder, name).as_posix() for name in names.split(",")]

    commands, run = [], kit.save_dir
    if "--do_train" in arguments:
        command = ["train.py", "--name", kit.run_name, "--config", "robustqa/baseline1", "--save_dir", kit.save_dir]
        command += ["--train_file", *files(kit.train_dir, kit.train_datasets)]
        command += ["--dev_file", *files(kit.val_dir, kit.train_datasets)]
        command += [part for name in _SAME if getattr(kit, name) for part in (f"--{name}", str(getattr(kit, name)))]
        if kit.eval_every:
            command += ["--eval_steps", str(kit.eval_every * (kit.batch_size or 16))]
        commands.append(command)
        run = Path(kit.save_dir, "train", f"{kit.run_name}-01").as_posix()
    if "--do_eval" in arguments:
        split = "test" if "test" in Path(kit.eval_dir).name else "dev"
        command = ["test.py", "--name", kit.run_name, "--load_path", run, "--split", split]
        command += [f"--{split}_file", *files(kit.eval_dir, kit.eval_datasets)]
        commands.append(command + (["--sub_file", kit.sub_file] if kit.sub_file else []))
    return [shlex.join(["python", *command]) for command in commands]
