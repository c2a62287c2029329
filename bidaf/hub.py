"""The glue to Hugging Face's libraries. Nothing that is loaded through here runs code of its own."""

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from bidaf.errors import BidafError
from bidaf.hardware import Hardware

ALIASES = {"distilbert": "distilbert/distilbert-base-uncased"}


def transformers() -> Any:
    """Imported late, because it takes seconds; and quiet, because we report what matters ourselves."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def pretrained(auto_class: str, name: str, **options: Any) -> Any:
    """`auto_class.from_pretrained`, for a model's name or folder."""
    source = name if Path(name).is_dir() else ALIASES.get(name, name)
    try:
        return getattr(transformers(), auto_class).from_pretrained(source, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise BidafError(f"Could not load {name} as a Hugging Face model, by name or folder: {reason:.200}") from error


def frozen(auto_class: str, name: str, hardware: Hardware) -> Any:
    """A pretrained model, ready to run on the hardware."""
    return pretrained(auto_class, name, dtype=hardware.dtype).to(hardware.device).eval().requires_grad_(False)


def config_from(stored: str) -> Any:
    """A model's configuration from its JSON, less the keys that could name code to fetch."""
    risky = ("implementation", "auto_map", "quantization", "kernel")
    values = {key: value for key, value in json.loads(stored).items() if not any(word in key for word in risky)}
    return transformers().AutoConfig.for_model(**values)


def without_initial_weights() -> AbstractContextManager[None]:
    """Skips the seconds spent drawing random weights that are about to be replaced."""
    from transformers.initialization import no_init_weights

    return no_init_weights()
