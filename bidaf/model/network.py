"""An encoder and an output layer, put together from the settings."""

from collections.abc import Callable

from torch import nn

from bidaf.errors import BidafError
from bidaf.features.batches import Batch
from bidaf.features.tokens import Tokenizer
from bidaf.features.windows import check_room
from bidaf.features.words import WordTokenizer
from bidaf.hardware import Hardware
from bidaf.model.bidaf import BiDAF
from bidaf.model.classic import ClassicBiDAF
from bidaf.model.encoder import Encoder, Encoding
from bidaf.model.output import OUTPUT_LAYERS
from bidaf.settings import ModelSettings

# Encoders that read words, each built from the settings and the word vectors' width. Name yours here.
WORD_ENCODERS: dict[str, Callable[[ModelSettings, int], Encoder]] = {
    "bidaf": BiDAF,
    "classic": ClassicBiDAF,
}


class Network(nn.Module):
    def __init__(self, settings: ModelSettings, tokenizer: Tokenizer) -> None:
        super().__init__()
        check_room(settings, tokenizer.marks)
        self.encoder = _encoder(settings, tokenizer)
        self.output = OUTPUT_LAYERS[settings.output](self.encoder.width)

    def encode(self, batch: Batch, hardware: Hardware) -> Encoding:
        """Only the encoder runs at reduced precision, because close scores decide the answer."""
        with hardware.autocast():
            start_states, end_states, pooled, attention = self.encoder(batch)
        return Encoding(start_states.float(), end_states.float(), pooled.float(), attention)


def check_encoder(settings: ModelSettings) -> None:
    if settings.encoder not in WORD_ENCODERS:
        raise BidafError(f"There is no encoder called {settings.encoder}; choose from {', '.join(WORD_ENCODERS)}.")


def _encoder(settings: ModelSettings, tokenizer: Tokenizer) -> Encoder:
    check_encoder(settings)
    assert isinstance(tokenizer, WordTokenizer)
    return WORD_ENCODERS[settings.encoder](settings, tokenizer.vectors.width)
