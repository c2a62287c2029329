"""What the verbs that answer questions share."""

from typing import TYPE_CHECKING

from bidaf.errors import BidafError
from bidaf.settings import AnswerSettings, HardwareSettings, ReaderSettings, Values, build, only

if TYPE_CHECKING:
    from bidaf.inference import Reader


def load_reader(values: Values) -> "Reader":
    sources = build(ReaderSettings, values).load_path
    if len(sources) != 1:
        raise BidafError("Name one reader with --load_path: a checkpoint, or a run folder.")

    from bidaf.inference import Reader

    return Reader.load(sources[0], **only(values, AnswerSettings, HardwareSettings))
