"""Between our readers and Hugging Face's folders, in both directions."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from bidaf.data import hub
from bidaf.data.loading import data_files
from bidaf.data.snapshots import CONFIG
from bidaf.errors import BidafError
from bidaf.features.wordpieces import WordpieceTokenizer
from bidaf.files import drafted, file_hash
from bidaf.model.network import Network
from bidaf.runtime.initialisation import PrivateRandomness, SkipInitialisation
from bidaf.settings import BUNDLED_READER, ModelSettings, build
from bidaf.settings.decoding import SHORTEST_ANSWER_LIMIT, Decoding
from bidaf.storage.checkpoint import BEST, LAST, Model, load_model

BUNDLED_FOLDER = Path(__file__).parents[1] / BUNDLED_READER


def open_model(source: str | Path) -> Model:
    """The reader that a checkpoint, a run folder, or a Hugging Face name or folder, or `bundled` stands for."""
    path, name = _place(source), str(source)
    if (path / CONFIG).is_file():
        name = f"./{name}" if name in hub.ALIASES else name  # what an alias names cannot answer, so this is meant
    elif not _is_on_hub(source):
        return load_model(path)
    tokenizer = WordpieceTokenizer.from_pretrained(name)
    exported = json.loads(tokenizer.files["config.json"]).get("bidaf", {})
    settings = build(ModelSettings, exported.get("settings", {}) | {"encoder": name, "output": "independent"})
    with PrivateRandomness():
        network, has_span_head = pretrained_network(settings, tokenizer)
    if not has_span_head:
        raise BidafError(f"{source} has not been trained to answer questions. Train it with --encoder {source}.")
    decoding = {"abstain": False, "threshold": 0.0, "max_ans_len": SHORTEST_ANSWER_LIMIT} | exported.get("decoding", {})
    return Model(settings, tokenizer, network, Decoding(**decoding))


def contents_of(name: str) -> object:
    """What stands for a reader, a file or a folder in a cache's key. A name on the hub stands for itself."""
    path = _place(name)
    if not name or not path.exists() or _is_on_hub(name):
        return name
    files = [path / BEST] if (path / BEST).exists() else data_files([path])
    return [(file.name, file_hash(file)) for file in files]


def from_anywhere(name: str) -> str:
    """A reader's name, made to hold in any working folder."""
    is_local = name != BUNDLED_READER and Path(name).exists() and not _is_on_hub(name)
    return str(Path(name).resolve()) if is_local else name


def _is_on_hub(source: str | Path) -> bool:
    """A folder that only shares its name with an alias, or with a model's owner, does not hide the model."""
    path = _place(source)
    if isinstance(source, Path) or not hub.could_be_on_hub(source) or path.suffix in (".tar", ".pth", ".pt"):
        return False
    if source in hub.ALIASES:
        return not any((path / file).exists() for file in (CONFIG, BEST, LAST))
    lacks_its_run_number = any(path.parent.glob(f"{path.name}-[0-9][0-9]"))
    return not (path.exists() or lacks_its_run_number)


def _place(source: str | Path) -> Path:
    return BUNDLED_FOLDER if source == BUNDLED_READER else Path(source)


def pretrained_network(settings: ModelSettings, tokenizer: WordpieceTokenizer) -> tuple[Network, bool]:
    """A network with the encoder's published weights, and whether they included a span head."""
    theirs, has_span_head = hub.with_weights(
        "AutoModelForQuestionAnswering", settings.encoder, dtype=torch.float32, num_labels=2
    )
    config, head = theirs.config, getattr(theirs, "qa_outputs", None)
    if not hub.reads_both_ways(config) or not isinstance(head, torch.nn.Linear):
        raise BidafError(f"{settings.encoder} is a {config.model_type}, not an encoder of BERT's kind.")
    network = Network(settings, tokenizer)
    _body(network).load_state_dict(theirs.base_model.state_dict())
    for row, layer in enumerate((network.output.start, network.output.end)):
        layer.load_state_dict({name: weight[row : row + 1] for name, weight in head.state_dict().items()})
    return network, has_span_head


def contextual_network(settings: ModelSettings, tokenizer: WordpieceTokenizer) -> Network:
    """A new BiDAF over the published weights of its `embeddings`."""
    name = str(settings.embeddings)
    theirs = hub.with_weights("AutoModel", name, dtype=torch.float32)[0]
    if not hub.reads_both_ways(theirs.config):
        raise BidafError(f"{name} is a {theirs.config.model_type}, not an encoder of BERT's kind.")
    network = Network(settings, tokenizer)
    body, published = network.get_submodule("embeddings.body"), theirs.state_dict()
    body.load_state_dict({key: published.get(key, fresh) for key, fresh in body.state_dict().items()})
    return network


def export(model: Model, folder: Path) -> None:
    """Writes a folder for `AutoModelForQuestionAnswering` and `AutoTokenizer`."""
    tokenizer, output = model.tokenizer, model.network.output
    if not isinstance(tokenizer, WordpieceTokenizer) or model.settings.output != "independent":
        raise BidafError(
            "transformers can load only a transformer encoder with --output independent. See --format onnx."
        )
    with PrivateRandomness(), SkipInitialisation():
        theirs = hub.qa_model(tokenizer.files["config.json"])
    theirs.base_model.load_state_dict(_body(model.network).state_dict())
    start, end = output.start.state_dict(), output.end.state_dict()
    theirs.qa_outputs.load_state_dict({name: torch.cat([start[name], end[name]]) for name in start})
    windowing = {name: getattr(model.settings, name) for name in ("window", "overlap", "ques_limit")}
    theirs.config.bidaf = {"settings": windowing, "decoding": asdict(model.decoding)}
    with drafted(folder) as draft, hub.quiet():
        draft.mkdir()
        for name, text in tokenizer.files.items():
            (draft / name).write_text(text, encoding="utf-8")
        theirs.save_pretrained(draft)


def _body(network: Network) -> Any:
    return network.encoder.get_submodule("body")
