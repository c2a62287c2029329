"""The hashes that name stages.

A key holds every setting that its stage takes, but for the few that are listed here as making no difference. So a new
setting is followed from the day that it is added. A setting that names a file or a model counts by its contents.
"""

from collections.abc import Sequence
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

from bidaf.data import hub
from bidaf.data.sources import Sources
from bidaf.evaluation.submission import SplitEvaluation
from bidaf.files import content_key
from bidaf.model.network import is_transformer
from bidaf.settings import METHOD_GROUPS, MODEL_VECTORS, OWN_ANSWERS, RunSettings, VectorSettings, names_of, plugin_file
from bidaf.settings.config import AugmentConfig, Config, ReaderConfig
from bidaf.settings.record import Record
from bidaf.storage.pretrained import contents_of

# These say only where work is done or kept. Without `device`, a run can be resumed or tabulated on another machine.
_PLACES = {*names_of(RunSettings), "data_dir", "datasets_dir", "device"}
_NEVER_PATHS = {"domain_groups"}
# These may name a model on the hub.
_MODELS = {"encoder", "embeddings", "init_from", "teacher", "generator", "answered_by", "sentence_encoder", "placed_by"}


def training_key(config: Config) -> str:
    fine_tuning, transformer = bool(config.start.init_from), is_transformer(config.model)
    complete = config.changed(**Sources.after_setup(config).record())
    unused = VectorSettings if fine_tuning or transformer else None
    groups = [each for each in config.groups().values() if each is not unused]
    loads_encoder = plugin_file(config.model.encoder) or (transformer and not fine_tuning)
    settings = _settings(complete, groups, as_written=() if loads_encoder else ("encoder",))
    # What fine-tuning is not given comes from its reader, so there a setting at its default differs from none.
    # So does a metric in any run, because a small dev set chooses a checkpoint only if it is told to.
    return _key(settings, sorted(config.given & (settings.keys() if fine_tuning else {"metric_name"})))


def augmenting_key(files: Sequence[str], config: AugmentConfig) -> str:
    own = METHOD_GROUPS[config.method.method]
    groups = [group for group in config.groups().values() if group is own or group not in METHOD_GROUPS.values()]
    not_models = ["sentence_encoder"] * bool(config.refinement.placed_by)
    not_models += ["answered_by"] * (config.generation.answered_by == OWN_ANSWERS)
    settings = _settings(config, groups, as_written=not_models)
    return _key(settings, [*map(contents_of, files)])


def answering_key(runs: Sequence[Path], evaluation: SplitEvaluation, config: ReaderConfig) -> str:
    """With the labels, because the scores are kept beside the answers."""
    readers, questions = [contents_of(str(run)) for run in runs], [*map(repr, evaluation.examples)]
    return _key(readers, questions, evaluation.test_mix, config.flat())


def _key(*parts: object) -> str:
    return content_key(version("bidaf"), *parts)[:8]


def _settings(config: Record, groups: Sequence[Any], as_written: Sequence[str]) -> dict[str, Any]:
    free_text = {field.name for group in groups for field in fields(group) if _holds_text(field.type)}
    settings = {name: value for name, value in config.flat(*groups).items() if name not in _PLACES}
    for name in free_text & settings.keys() - _NEVER_PATHS - set(as_written):
        texts = [settings[name]] if isinstance(settings[name], str) else settings[name] or ()
        settings[name] = [_contents(text, is_model=name in _MODELS) for text in texts]
    return settings


def _holds_text(annotation: Any) -> bool:
    return annotation is str or any(map(_holds_text, get_args(annotation)))


def _contents(text: str, *, is_model: bool) -> object:
    """Of what `text` names. On the hub a name outlives its files, so there it is the commit that would be loaded."""
    if file := plugin_file(text):
        return contents_of(file), text.removeprefix(file)
    name = text.removeprefix(MODEL_VECTORS)
    contents = contents_of(name)
    if (is_model or name != text) and (contents == name or name in hub.ALIASES):
        return contents, hub.model_folder(name, weights=False).name
    return contents
