"""The glue to Hugging Face's libraries. Nothing that is loaded through here runs code of its own."""

import json
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from bidaf.errors import BidafError, some_of
from bidaf.hardware import Hardware

ALIASES = {"distilbert": "distilbert/distilbert-base-uncased"}
_NAMES_CODE = re.compile(r"implementation|^auto_map$|^quantization_config$|^use_kernels$|^kernel_config$")


def transformers() -> Any:
    """Imported late, because it takes seconds; and quiet, because we report what matters ourselves."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def pretrained(auto_class: str, name: str, **options: Any) -> Any:
    """`auto_class.from_pretrained`, for a model's name or folder."""
    source = name if Path(name).is_dir() else ALIASES.get(name, name)
    from safetensors import SafetensorError

    try:
        return getattr(transformers(), auto_class).from_pretrained(source, trust_remote_code=False, **options)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0]
        raise BidafError(f"Could not load {name} as a Hugging Face model, by name or folder: {reason:.200}") from error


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


def config_from(stored: str) -> Any:
    """A model's configuration from its JSON, less the keys that could name code to fetch."""
    values = {key: value for key, value in json.loads(stored).items() if not _NAMES_CODE.search(key)}
    return transformers().AutoConfig.for_model(**values)


def without_initial_weights() -> AbstractContextManager[None]:
    """Skips the seconds spent drawing random weights that are about to be replaced."""
    from transformers.initialization import no_init_weights

    return no_init_weights()
