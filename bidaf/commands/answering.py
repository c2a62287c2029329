"""What the verbs that answer questions share."""

from typing import TYPE_CHECKING

from bidaf.errors import BidafError
from bidaf.settings import AnswerSettings, HardwareSettings, ReaderSettings, Values, build, only

if TYPE_CHECKING:
    from bidaf.inference import Reader


def load_reader(values: Values) -> "Reader":
    sources = build(ReaderSettings, values).load_path
    if not sources:
        raise BidafError("Name a reader with --load_path: a checkpoint, a run folder or a Hugging Face model.")

    from bidaf.inference import Reader

    return Reader.load(sources, **only(values, AnswerSettings, HardwareSettings))
