"""The glue to Hugging Face's libraries. Nothing that is loaded through here runs code of its own."""

import json
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from bidaf.errors import BidafError, some_of
from bidaf.hardware import Hardware

ALIASES = {"distilbert": "distilbert/distilbert-base-uncased"}
_NAMES_CODE = re.compile(r"implementation|^auto_map$|^quantization_config$|^use_kernels$|^kernel_config$")
_ONE_AT_A_TIME = threading.RLock()  # or two loads could put back each other's settings


@contextmanager
def transformers() -> Iterator[Any]:
    """The library: imported late, because it takes seconds, and quiet within the block, where we report for it."""
    import transformers
    from huggingface_hub import utils as downloads

    with _ONE_AT_A_TIME, ExitStack() as undo:
        for logger in map(logging.getLogger, ("transformers", "huggingface_hub")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        bars = transformers.logging
        hook = bars.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
        undo.callback(bars.set_tqdm_hook, hook)
        if not downloads.are_progress_bars_disabled():
            undo.callback(downloads.enable_progress_bars)
            downloads.disable_progress_bars()
        yield transformers


def pretrained(auto_class: str, name: str, **options: Any) -> Any:
    """`auto_class.from_pretrained`, for a model's name or folder."""
    source = name if Path(name).is_dir() else ALIASES.get(name, name)
    try:
        with transformers() as library:
            return getattr(library, auto_class).from_pretrained(source, trust_remote_code=False, **options)
    except Exception as error:  # damaged files fail in any number of ways
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        remedy = "Check its files." if Path(name).is_dir() else "Check the name and the network, or give a local path."
        raise BidafError(f"Could not load {name} as a Hugging Face model ({reason:.200}). {remedy}") from error


def with_weights(auto_class: str, name: str, **options: Any) -> tuple[Any, bool]:
    """A model, and whether its span head came with it. Any other weight that is not there is an error."""
    model, report = pretrained(auto_class, name, output_loading_info=True, ignore_mismatched_sizes=True, **options)
    absent = sorted({*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])})
    if needed := [key for key in absent if "qa_outputs" not in key and "pooler" not in key]:
        raise BidafError(f"{name} lacks weights that its configuration calls for: {some_of(needed, 3)}.")
    return model, not any("qa_outputs" in key for key in absent)


def frozen(auto_class: str, name: str, hardware: Hardware) -> Any:
    """A pretrained model, ready to run on the hardware."""
    return with_weights(auto_class, name, dtype=hardware.dtype)[0].to(hardware.device).eval().requires_grad_(False)


def qa_model(stored_config: str) -> Any:
    """transformers' own model for question answering, without trained weights."""
    # Some keys could name code to fetch.
    values = {key: value for key, value in json.loads(stored_config).items() if not _NAMES_CODE.search(key)}
    with transformers() as library:
        config = library.AutoConfig.for_model(**values)
        config.num_labels = 2
        return library.AutoModelForQuestionAnswering.from_config(config, trust_remote_code=False, dtype=torch.float32)


def reads_both_ways(config: Any) -> bool:
    with transformers() as library:
        return type(config) in library.MODEL_FOR_MASKED_LM_MAPPING and not config.is_encoder_decoder
