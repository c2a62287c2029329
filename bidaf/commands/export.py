"""Write a trained reader as a folder for Hugging Face's transformers, or for an ONNX runtime."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal

from bidaf.errors import BidafError
from bidaf.files import require_writable, reserved
from bidaf.settings import OperatingSettings, group, setting
from bidaf.settings.record import Record
lazy from bidaf.inference.graph import export_onnx
lazy from bidaf.storage.pretrained import export, open_model

log = logging.getLogger(__name__)


@group
class ExportSettings:
    """Exporting"""

    load_path: str = setting("", "a checkpoint, a run folder for its best one, or any other reader's name")
    format: Literal["transformers", "onnx"] = setting("transformers", "`onnx` is for use without torch")
    out: str = setting("", "a new folder")


class ExportConfig(Record):
    export: ExportSettings
    operating: OperatingSettings


def run(config: ExportConfig) -> None:
    settings = config.export
    if not settings.load_path or not settings.out:
        raise BidafError("Give both --load_path and --out.")
    if config.operating.operating_point and settings.format != "onnx":
        raise BidafError("--operating_point has no effect without --format onnx.")
    out = Path(settings.out)
    with reserved(out):
        model = open_model(settings.load_path)
        require_writable(out.parent, sum(weights.nbytes for weights in model.network.parameters()))
        if settings.format == "onnx":
            export_onnx(replace(model, decoding=model.decoding.at(config.operating.operating_point or "everyday")), out)
        else:
            export(model, out)
    log.info(f"Wrote {settings.out}")
