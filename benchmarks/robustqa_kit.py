"""DistilBERT training beside the CS224N RobustQA kit, through each side's own script.

The kit's imports (tensorboardX) must be installed. Exits with 1 if the ratio or the memory misses its floor.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from measure import ROOT, existing, python, training_rate

DATA_SETS = ("squad", "nat_questions", "newsqa")
KIT_QUESTIONS, OUR_QUESTIONS = 64, 320  # the kit pads every window to one length, so a few batches give its speed
# The kit imports an AdamW that transformers has dropped.
KIT_TRAIN = """
import runpy, sys, torch, transformers
kit = sys.argv.pop(1)
sys.path.insert(0, kit)
transformers.DistilBertForQuestionAnswering, transformers.DistilBertTokenizerFast
sys.modules["transformers"].AdamW = torch.optim.AdamW
runpy.run_path(f"{kit}/train.py", run_name="__main__")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=existing, help="a checkout of the kit")
    parser.add_argument("--datasets_dir", type=existing, required=True)
    options = parser.parse_args()
    paragraphs = [
        {**paragraph, "qas": [question]}
        for name in DATA_SETS
        for article in json.loads((options.datasets_dir / "indomain_train" / name).read_bytes())["data"]
        for paragraph in article["paragraphs"]
        for question in paragraph["qas"]
    ]
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for folder, size in (("kit", KIT_QUESTIONS), ("ours", OUR_QUESTIONS), ("val", 1)):
            (home / folder).mkdir()
            sample = {"data": [{"paragraphs": random.Random(size).sample(paragraphs, size)}]}
            (home / folder / "mix").write_text(json.dumps(sample))
        flags = ["--do-train", "--run-name=a", "--num-epochs=1", "--train-datasets=mix", "--train-dir=kit"]
        kit = python(home, "-c", KIT_TRAIN, options.kit, *flags, "--val-dir=val")
        flags = ["-n=a", "--config=robustqa/baseline1", "--num_epochs=1", "--train_file=ours", "--dev_file=val"]
        ours = python(home, ROOT / "train.py", *flags)
        # The kit counts batches of 16, and evaluates after its first; its last may be short.
        kit_rate = 16 * training_rate(home / "save/a-01", slice(1, -1))
        our_rate = training_rate(home / "save/train/a-01")
    print(f"Windows a second: kit {kit_rate:.2f}, bidaf {our_rate:.2f}, ratio {our_rate / kit_rate:.1f}x (floor 6x)")
    print(f"Peak memory in MB: kit {kit.peak_megabytes:.0f}, bidaf {ours.peak_megabytes:.0f} (at most 6000)")
    sys.exit(our_rate < 6 * kit_rate or ours.peak_megabytes > 6000)


if __name__ == "__main__":
    main()
