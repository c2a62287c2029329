"""Every setting, described once. Flags, `--help`, set-ups and a checkpoint's record all derive from these."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from typing import Annotated, Any, Literal, TypeVar, cast, dataclass_transform, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass
from pydantic_core import PydanticCustomError

from bidaf.errors import BidafError

Values = Mapping[str, Any]
_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Names = Annotated[tuple[str, ...], _ONE_OR_MORE]
Switch = Annotated[bool, "switch"]  # a flag that never takes a value
_Value = TypeVar("_Value")
Positional = Annotated[_Value, "positional"]  # given without a flag

SPLITS = ("train", "dev", "test")
SPLIT_FILES = tuple(f"{split}_file" for split in SPLITS)
BUNDLED_READER = "bundled"
NO_VECTORS = "none"
OWN_ANSWERS = "generator"  # for --answered_by
MODEL_VECTORS = "hf:"  # before the name of a model whose embedding table gives the vectors
CS224N = "https://raw.githubusercontent.com/minggg/squad/3b6aa9c/data"
GLOVE = "https://huggingface.co/stanfordnlp/glove/resolve/1db2080b2d94def6e5b0386a523102f9d8849e9d"


def setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def group[Group](cls: type[Group]) -> type[Group]:
    config = ConfigDict(defer_build=True, allow_inf_nan=False)
    return cast(type[Group], dataclass(cls, frozen=True, kw_only=True, config=config))


def _text_encoding(name: str) -> str:
    try:
        "text".encode(name)
    except LookupError as error:
        raise PydanticCustomError("encoding", "there is no such encoding; some are cp1252 and shift-jis") from error
    return name


@group
class EncodingSettings:
    """Text and data files"""

    encoding: Annotated[str, AfterValidator(_text_encoding)] | None = setting(
        None, "of the files that are not UTF-8, such as cp1252; by default it is guessed, with a warning"
    )


@group
class LabelSettings:
    """Labels"""

    blank_answers: Literal["unanswerable", "unlabelled"] | None = setting(
        None, "what a blank answer means, in a file that does not say"
    )


@group
class DataSettings:
    """Data"""

    train_file: Names = setting((), "training files, plain or gzipped, or folders of them")
    dev_file: Names = setting((), "validation files; without any, a tenth of the training data is held out")
    test_file: Names = setting((), "files to predict with `--split test`")
    data_dir: str = setting("data", "folder for downloads and the cache")
    datasets_dir: str = setting("datasets", "where the RobustQA set-ups find indomain_train and the rest")
    use_squad_v2: bool = setting(True, "false leaves out the unanswerable questions")


@group
class VectorSettings:
    """Word vectors"""

    glove_file: str | None = setting(
        None, "GloVe, fastText or word2vec text (plain, gzip or zip); `hf:distilbert` or another model; or `none`"
    )
    glove_url: str = setting(f"{GLOVE}/glove.840B.300d.zip", "where to get vectors when there is no --glove_file")
    glove_dim: int | None = setting(None, "which width to take from a zip of several, or from a model", ge=1)
    common_words: int = setting(200_000, "commonest words to keep besides the data's own", ge=0)


@group
class DownloadSettings:
    """Downloads, used when no data file is given"""

    train_url: str = setting(f"{CS224N}/train-v2.0.json", "training split")
    dev_url: str = setting(f"{CS224N}/dev-v2.0.json", "dev split")
    test_url: str = setting(f"{CS224N}/test-v2.0.json", "test split")
    include_test_examples: bool = setting(True, "get the test split too")


@group
class ModelSettings:
    """Model"""

    encoder: str = setting("bidaf", "`bidaf`, `classic`, `distilbert`, a Hugging Face encoder, or FILE.py:CLASS")
    output: str = setting(
        "conditional", "`conditional` predicts the end given the start, `independent` each by itself; or FILE.py:CLASS"
    )
    embeddings: str | None = setting(None, "a Hugging Face encoder whose states replace BiDAF's word vectors")
    low_rank: int = setting(32, "rank of the updates that --embeddings learns; 0 leaves it frozen", ge=0, le=1024)
    query_to_context: Literal["coattention", "pooled"] = setting(
        "coattention", "the course kit's form of that attention, or Seo et al.'s one pooled vector"
    )
    sees_layout: bool = setting(False, "show BiDAF line ends and capitals; on for a new `bidaf` encoder with Muon")
    hidden_size: int = setting(64, "width of each LSTM direction", ge=1, le=4096)
    char_cnn: bool = setting(True, "also read each word's characters")
    char_dim: int = setting(16, "width of a character's vector", ge=1, le=1024)
    char_limit: int = setting(16, "leading characters read of each word", ge=5, le=64)
    drop_prob: float = setting(
        0.1,
        "dropout rate; 0.05 for a new `bidaf` encoder with Muon; a transformer's own layers keep theirs",
        ge=0,
        lt=1,
    )
    window: int = setting(384, "tokens read at once, the question included", ge=16, le=4096)
    overlap: int = setting(128, "passage tokens that neighbouring windows share", ge=0)
    ques_limit: int = setting(64, "leading tokens read of each question", ge=1)


@group
class AnswerSettings:
    """Answers; unless given, these are learnt in training and stored with the reader"""

    abstain: bool | None = setting(None, "whether the reader may say that there is no answer")
    threshold: float | None = setting(None, "abstain when the best span scores under this")
    max_ans_len: int | None = setting(None, "longest answer, in tokens", ge=1)


@group
class OperatingSettings:
    """Which stored threshold and calibration to use, for a reader that has two"""

    operating_point: Literal["everyday", "dev"] | None = setting(
        None, "`dev` suits SQuAD 2.0, and is `test`'s default; `everyday` suits your own text, and is the others'"
    )


@group
class PluginSettings:
    """Your own code, which runs only if you name it again"""

    encoder: Names = setting((), "FILE.py:CLASS of each own encoder that the readers were trained with")
    output: Names = setting((), "the same for output layers")


@group
class TrainingSettings:
    """Training"""

    num_epochs: float = setting(2.0, "passes over the training data, counting those before a resume", gt=0)
    limit: int | None = setting(None, "use only this many training and dev questions, for a quick trial", ge=1)
    batch_size: int = setting(64, "windows in each update", ge=1)
    optimizer: Literal["muon", "adamw", "adadelta"] = setting("muon", "Muon leaves non-matrices to AdamW")
    lr: float | None = setting(None, "peak learning rate; by default, one that suits the optimizer", gt=0)
    schedule: Literal["linear", "constant"] = setting("linear", "`linear` warms up, then decays to zero")
    l2_wd: float | None = setting(None, "weight decay; by default 0.1 with Muon, else 0", ge=0)
    max_grad_norm: float = setting(5.0, "clip gradients to this norm; 0 leaves them as they are", ge=0)
    ema_decay: float = setting(0.999, "decay of the weight average that is evaluated and saved", ge=0, lt=1)
    crop: int = setting(71, "tokens kept of each passage in the first 80% of training; 0 keeps them all", ge=0, le=4096)
    negative_share: float | None = setting(
        None, "share of questions to make unanswerable copies of; 0.5 if fine-tuning data lacks them", ge=0, le=1
    )
    score_anchor: float | None = setting(
        None,
        "in fine-tuning, how hard scores are held to the parent's; by default, the fewer questions the harder",
        ge=0,
    )
    restyle_share: float = setting(0.0, "share of passages to add copies of, laid out and asked as in use", ge=0, le=1)
    shuffle_examples: float = setting(0.05, "share of examples whose tokens are shuffled", ge=0, le=1)
    shuffle_tokens: float = setting(0.1, "share of such an example's tokens that move", ge=0, le=1)
    seed: int = setting(224, "seed for weights, data order and dropout", ge=0, lt=2**63)
    eval_steps: int = setting(50_000, "examples between evaluations and checkpoints", ge=1)
    metric_name: Literal["F1", "EM", "NLL", "last"] = setting(
        "F1", "what ranks checkpoints; `last` ignores dev, and is the default if dev is small"
    )
    keep_start: bool = setting(True, "in fine-tuning, let the starting reader compete for best")
    max_checkpoints: int = setting(5, "step files to keep, the best first", ge=0)


@group
class AdversarySettings:
    """Domains and adversarial training"""

    adversarial: bool = setting(False, "train against a discriminator that guesses each example's domain")
    domains: Literal["datasets", "wikipedia", "clusters"] = setting(
        "datasets", "one domain a data set, Wikipedia against the rest, or clusters of passages"
    )
    domain_groups: Names = setting((), "your own domains instead, as in `squad,nat_questions newsqa`")
    domain_clusters: int = setting(4, "how many clusters to find", ge=2, le=256)
    balance_domains: bool = setting(False, "draw every domain equally often, with replacement")
    dis_lambda: float = setting(0.01, "weight of the reader's KL from uniform", ge=0)
    anneal_steps: int = setting(0, "updates over which lambda rises from zero along a tanh", ge=0)
    dis_clip: float | None = setting(None, "keep the discriminator's weights within this of zero", gt=0)
    dis_lr: float | None = setting(None, "the discriminator's learning rate; by default the reader's", gt=0)
    random_domain_labels: bool = setting(False, "a control: teach the discriminator random labels")


@group
class TeacherSettings:
    """Distillation"""

    teacher: Names = setting((), "a reader whose span scores are learnt beside the labels; several make an ensemble")
    teacher_abstains: bool | None = setting(None, "true for a Hugging Face teacher that was trained on SQuAD 2.0")
    teacher_weight: float = setting(0.7, "the teacher's part of the loss; the label has the rest", gt=0, le=1)
    teacher_share: float = setting(1.0, "share of the questions to put to the teacher, if it is slow", gt=0, le=1)


@group
class HardwareSettings:
    """Hardware"""

    device: str = setting("auto", "`auto` picks CUDA, then MPS, then the CPU; or `cpu`, `cuda:1`, ...")
    precision: Literal["auto", "float32", "bfloat16", "int8"] = setting(
        "auto", "`auto` picks what is fast there; `int8` is for answering with a transformer on a CPU"
    )


@group
class RunSettings:
    """Run"""

    name: str | None = setting(None, "name of the run's folder, before its number")
    save_dir: str = setting("save", "folder that holds the runs")
    num_visuals: int = setting(10, "text samples to show in TensorBoard")


@group
class StartSettings:
    """Starting from earlier work"""

    load_path: str | None = setting(None, "a run to resume from its last checkpoint")
    init_from: str | None = setting(None, "a reader to fine-tune in a new run")


@group
class ReaderSettings:
    """Reader"""

    load_path: Names = setting(
        (), "a checkpoint, a run folder, a Hugging Face model or `bundled`; several make an ensemble"
    )
    batch_size: int = setting(64, "most windows read at once", ge=1)


@group
class AugmentSettings:
    """Augmenting"""

    method: Literal["eda", "questions", "negatives", "restyle", "refine"] = setting(
        "eda", "edit passages, write questions, make unanswerable ones, lay text out as in use, or move answers"
    )


@group
class EdaSettings:
    """For --method eda"""

    operations: Annotated[tuple[Literal["synonym", "insert", "swap", "delete"], ...], _ONE_OR_MORE] = setting(
        ("synonym", "insert", "swap", "delete"), "each copy is made by one of these, drawn at random", min_length=1
    )
    copies: int = setting(1, "edited copies of each question", ge=1, le=100)
    edit_rate: float = setting(0.1, "edits for each word of the passage", gt=0, le=1)
    most_edits: int = setting(10, "edits in a passage, at most", ge=1)
    protect_answer: bool = setting(True, "false lets synonyms change the answer too")
    edit_seed: int = setting(224, "seed for the edits", ge=0)
    wordnet: str | None = setting(None, "WordNet's folder or NLTK's wordnet.zip; by default, the usual places")


@group
class GenerationSettings:
    """For --method questions"""

    generator: str = setting("google/flan-t5-base", "a T5, by name or folder")
    prompts: Literal["plain", "valhalla"] = setting(
        "plain", "plain words, or those of the valhalla/t5-*-qa-qg-hl models"
    )
    answered_by: str = setting(
        "deepset/roberta-base-squad2", "a reader that must answer each question; with `generator`, the T5 does"
    )
    least_score: float = setting(6.5, "by how much, in log odds, that reader's answer must beat no answer")
    chunk_sentences: int = setting(16, "sentences in a chunk; chunks overlap by half", ge=2)


NegativeChange = Literal["name", "number", "opposite", "negation", "passage", "elsewhere"]


@group
class NegativeSettings:
    """For --method negatives"""

    changes: Annotated[tuple[NegativeChange, ...], _ONE_OR_MORE] = setting(
        get_args(NegativeChange)[:-1], "each question gets one of these that it allows, drawn at random", min_length=1
    )
    share: float = setting(0.5, "share of the answerable questions to start from", gt=0, le=1)
    negative_seed: int = setting(224, "seed for the changes", ge=0)


Layout = Literal["prose", "list", "headings", "markdown", "fields", "table", "wrap", "capitals", "lower_case"]
TypingHabit = Literal["lower_case", "no_mark", "keywords", "typo", "none"]


@group
class RestyleSettings:
    """For --method restyle"""

    layouts: Annotated[tuple[Layout, ...], _ONE_OR_MORE] = setting(
        (*get_args(Layout), "list"), "each passage gets one of these, drawn at random", min_length=1
    )
    typing: Annotated[tuple[TypingHabit, ...], _ONE_OR_MORE] = setting(
        get_args(TypingHabit)[:-1], "the habits that a question may be typed with"
    )
    passage_share: float = setting(1.0, "share of the passages to copy", gt=0, le=1)
    restyle_seed: int = setting(224, "seed for the layouts and the typing", ge=0)


@group
class RefinementSettings:
    """For --method refine"""

    sentence_encoder: str = setting("sentence-transformers/all-MiniLM-L6-v2", "by name or folder; it is mean-pooled")
    placed_by: str | None = setting(None, "a trained reader to choose the place, instead of the sentence encoder")


METHOD_GROUPS = {
    "eda": EdaSettings,
    "questions": GenerationSettings,
    "negatives": NegativeSettings,
    "restyle": RestyleSettings,
    "refine": RefinementSettings,
}
AUGMENT_GROUPS = (AugmentSettings, *METHOD_GROUPS.values(), EncodingSettings, LabelSettings, HardwareSettings)
SOURCE_GROUPS = (DataSettings, EncodingSettings, LabelSettings, VectorSettings)
RECIPE_GROUPS = (ModelSettings, TrainingSettings, AnswerSettings, AdversarySettings, TeacherSettings)
SETUP_GROUPS = (RunSettings, StartSettings, DownloadSettings, *SOURCE_GROUPS, *RECIPE_GROUPS, HardwareSettings)


def plugin_file(name: str) -> str | None:
    """The file of a user's own class, which is named as in `mine.py:QANet`."""
    file = name.rpartition(":")[0]
    return file if file.endswith(".py") else None


def own_code(values: Values) -> dict[str, str]:
    """Those of the settings that name a user's own class."""
    return {name: value for name, value in only(values, PluginSettings).items() if plugin_file(str(value))}


def names_of(*groups: Any) -> list[str]:
    return [field.name for settings in groups for field in fields(settings)]


def build[Group](settings: type[Group], values: Values) -> Group:
    """One group from a flat mapping, checked and converted. Other groups' keys are passed over."""
    try:
        return settings(**{name: values[name] for name in names_of(settings) if name in values})
    except ValidationError as error:
        first = error.errors()[0]
        raise BidafError(f"--{first['loc'][0]} {first['input']}: {first['msg'].lower()}.") from error


def flatten(*groups: Any) -> dict[str, Any]:
    return {name: value for settings in groups for name, value in asdict(settings).items()}


def only(values: Values, *groups: Any) -> dict[str, Any]:
    return {name: values[name] for name in names_of(*groups) if name in values}


def without(values: Values, *groups: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names_of(*groups)}


def with_paths(values: Values, change: Callable[[str], str]) -> dict[str, Any]:
    """`values` with `change` applied to the name of every input file."""
    data, vectors = build(DataSettings, values), build(VectorSettings, values).glove_file
    changed: dict[str, Any] = {name: [*map(change, getattr(data, name))] for name in SPLIT_FILES if name in values}
    if vectors and vectors.lower() != NO_VECTORS and not vectors.startswith(MODEL_VECTORS):
        changed["glove_file"] = change(vectors)
    return {**values, **changed}
