"""Keep a reader warm, and answer over HTTP: for Hugging Face's clients, for a folder, and on a page."""

import signal
import sys
from pathlib import Path

from bidaf.commands.folders import open_index
from bidaf.settings import Names, Positional, group, setting
from bidaf.settings.config import AnsweringConfig
lazy from bidaf.inference import Reader
lazy from bidaf.server.app import Service
lazy from bidaf.server.corrections import Corrections
lazy from bidaf.server.listening import listen, serve


@group
class ServeSettings:
    """Serving"""

    folders: Positional[Names] = setting((), "folders or documents to answer from; without any, text is pasted or sent")
    host: str = setting("127.0.0.1", "address to listen on; 0.0.0.0 lets anyone on the network ask, with no password")
    port: int = setting(8000, "port to listen on; 0 takes a free one", ge=0, le=65535)
    allowed_hosts: Names = setting((), "further names by which clients reach this server, as behind a proxy")
    corrections: str = setting("corrections.jsonl", "where the page saves corrections, as training data")


class ServeConfig(AnsweringConfig):
    serve: ServeSettings


def run(config: ServeConfig) -> None:
    settings = config.serve
    corrections = Corrections(Path(settings.corrections))
    with listen(settings.host, settings.port) as listener:  # first, so that a port in use shows before any slow work
        index = open_index(settings.folders, config.text.encoding) if settings.folders else None
        reader = Reader.configured(config.reader.load_path, config)
        service = Service(reader, index, corrections, config.reader.batch_size)
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that Python cleans up
        serve(service.app([settings.host, *settings.allowed_hosts]), listener)
