"""What the verbs that answer questions share."""

from typing import TYPE_CHECKING

from bidaf.settings import BUNDLED_READER, AnswerSettings, HardwareSettings, ReaderSettings, Values, build, only

if TYPE_CHECKING:
    from bidaf.inference import Reader


def load_reader(values: Values) -> "Reader":
    from bidaf.inference import Reader

    sources = build(ReaderSettings, values).load_path or BUNDLED_READER
    return Reader.load(sources, **only(values, AnswerSettings, HardwareSettings))
