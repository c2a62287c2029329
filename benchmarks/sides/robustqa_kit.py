"""Runs the RobustQA kit's train.py, with torch's AdamW for the one that transformers has dropped: FOLDER FLAGS."""

import runpy
import sys

import torch
from transformers import DistilBertForQuestionAnswering, DistilBertTokenizerFast  # noqa: F401

kit = sys.argv.pop(1)
sys.path.insert(0, kit)
sys.modules["transformers"].AdamW = torch.optim.AdamW  # after the imports above, which replace the module
runpy.run_path(f"{kit}/train.py", run_name="__main__")
