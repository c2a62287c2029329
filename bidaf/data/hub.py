"""The glue to Hugging Face's libraries. Nothing that is loaded through here runs code of its own."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

lazy import torch
lazy import transformers

from bidaf.data.snapshots import CONFIG, snapshot
from bidaf.errors import BidafError, some_of
from bidaf.progress import only_errors

ALIASES = frozendict({"distilbert": "distilbert/distilbert-base-uncased"})
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_NAMES_CODE = re.compile(r"implementation|^auto_map$|^quantization_config$|^use_kernels$|^kernel_config$")
_ONE_AT_A_TIME = threading.RLock()  # or two loads could put back each other's settings


def model_folder(name: str, revision: str | None = None, *, weights: bool = True) -> Path:
    """A model's files: in the folder `name`, else in the hub's cache, else downloaded into that cache.

    An alias, or a name with a revision, always means the hub. Raises `HubUnreachable` within seconds if the
    model must be downloaded and cannot be.
    """
    if not revision and name not in ALIASES and Path(name, CONFIG).is_file():
        return Path(name)
    if not could_be_on_hub(name):
        raise BidafError(f"Could not load {name} as a Hugging Face model: there is no {Path(name, CONFIG)}.")
    return snapshot(ALIASES.get(name, name), revision, weights=weights)


def could_be_on_hub(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name))


@contextmanager
def quiet() -> Iterator[None]:
    """Silences transformers within the block, where we report for it."""
    bars = transformers.logging
    with _ONE_AT_A_TIME, only_errors("transformers"), ExitStack() as undo:
        hook = bars.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
        undo.callback(bars.set_tqdm_hook, hook)
        yield


def pretrained(auto_class: str, name: str, **options: Any) -> Any:
    """`auto_class.from_pretrained`, for a model's name or folder."""
    folder = model_folder(name, weights=auto_class.startswith("AutoModel"))
    try:
        with quiet():
            load = getattr(transformers, auto_class).from_pretrained
            return load(str(folder), trust_remote_code=False, local_files_only=True, **options)
    except Exception as error:  # damaged files fail in any number of ways
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise BidafError(
            f"Could not load {name} as a Hugging Face model ({reason:.200}). Check the files in {folder}."
        ) from error


def with_weights(auto_class: str, name: str, **options: Any) -> tuple[Any, bool]:
    """A model, and whether its span head came with it. Any other weight that is not there is an error."""
    model, report = pretrained(auto_class, name, output_loading_info=True, ignore_mismatched_sizes=True, **options)
    absent = sorted({*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])})
    if needed := [key for key in absent if "qa_outputs" not in key and "pooler" not in key]:
        raise BidafError(f"{name} lacks weights that its configuration calls for: {some_of(needed, 3)}.")
    return model, not any("qa_outputs" in key for key in absent)


def frozen(auto_class: str, name: str, device: torch.device, dtype: torch.dtype) -> Any:
    """A pretrained model, ready to run."""
    return with_weights(auto_class, name, dtype=dtype)[0].to(device).eval().requires_grad_(False)


def qa_model(stored_config: str) -> Any:
    """transformers' own model for question answering, without trained weights."""
    # Some keys could name code to fetch.
    values = {key: value for key, value in json.loads(stored_config).items() if not _NAMES_CODE.search(key)}
    with quiet():
        config = transformers.AutoConfig.for_model(**values)
        config.num_labels = 2
        return transformers.AutoModelForQuestionAnswering.from_config(
            config, trust_remote_code=False, dtype=torch.float32
        )


def reads_both_ways(config: Any) -> bool:
    with quiet():
        return type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not config.is_encoder_decoder
