"""Set-ups: TOML files of settings, each a small difference from the one that its `base` names."""

import tomllib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any, Literal

from bidaf import settings
from bidaf.errors import BidafError
from bidaf.files import read_text
from bidaf.settings import DataSettings, Values, build, group, names_of, only, own_code, setting, with_paths

_PACKAGE = Path(__file__).parent.parent
# Inside the package when installed from a wheel, and beside it in a checkout.
BUNDLED = _PACKAGE / "bundled_setups" if (_PACKAGE / "bundled_setups").is_dir() else _PACKAGE.parent / "setup"
DATASETS = "$datasets/"  # begins a path under --datasets_dir
AUGMENTED = "@"  # begins the name of an [augment.NAME] table, and stands for the file that it makes
_FINE_TUNING = "fine_tune."
_TABLES = ("fine_tune", "augment", "report", "row", "sweep")


@group
class RowSettings:
    """A set-up's line in the table"""

    name: str | None = setting(None, "by default the file's")
    order: int = setting(0, "its place in the table")
    f1: float | None = setting(None, "as published")
    em: float | None = setting(None, "as published")
    ensemble: Literal["best_per_dataset"] | tuple[str, ...] = setting((), "the rows that it is made of")
    beats: dict[str, str] = setting({}, "for each row that it is published as beating, the claim that this makes")


@dataclass(frozen=True)
class Setup:
    """All but `settings` are for `bidaf reproduce`."""

    settings: dict[str, Any] = field(default_factory=dict)
    fine_tune: dict[str, Any] = field(default_factory=dict)  # a second run, if it names a train_file
    augment: dict[str, dict[str, Any]] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)  # the data that the row is scored on
    row: RowSettings | None = None  # not inherited
    sweep: dict[str, list[Any]] = field(default_factory=dict)  # likewise

    def variants(self) -> dict[str, Setup]:
        """One for each combination of the swept values, by a description such as `lr 0.1`."""
        variants = {}
        for combination in product(*self.sweep.values()):
            values = dict(zip(self.sweep, combination, strict=True))
            later = {name.removeprefix(_FINE_TUNING): values[name] for name in values if name.startswith(_FINE_TUNING)}
            first = only(values, *settings.SETUP_GROUPS)
            description = ", ".join(f"{name} {value}" for name, value in values.items())
            variants[description] = replace(self, settings=self.settings | first, fine_tune=self.fine_tune | later)
        return variants


def load_setup(name: str, folder: Path = Path(), within: tuple[Path, ...] = ()) -> Setup:
    """A set-up over its base. Its data and code files are named relative to itself."""
    path = _find(name, folder, f", the base of {within[-1]}" if within else "")
    if path in within:
        raise BidafError(f"{path} is its own base.")
    text = read_text(path)
    try:
        parsed = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BidafError(f"{path} is not valid TOML: {error}.") from error
    values = _with_underscores(parsed, path)
    base = load_setup(str(values.pop("base")), path.parent, (*within, path)) if "base" in values else Setup()

    def checked(table: Any, known: Collection[str]) -> dict[str, Any]:
        table = _with_underscores(table, path)
        require_known(table, known, f"{path}: there is no setting called")
        return with_paths(table, placed) | {name: placed(file) for name, file in own_code(table).items()}

    def placed(file: str) -> str:
        if file.startswith(AUGMENTED):
            return file.replace("-", "_")  # as the name of its table is
        return file if file.startswith(DATASETS) else str(path.parent / file)

    training, augmenting = names_of(*settings.SETUP_GROUPS), ["train_file", *names_of(*settings.AUGMENT_GROUPS)]
    augment = _with_underscores(values.pop("augment", {}), path)
    swept = _with_underscores(values.pop("sweep", {}), path)
    later = _with_underscores(swept.pop("fine_tune", {}), path)
    sweep = {}
    for prefix, table in (("", swept), (_FINE_TUNING, later)):
        for key, choices in table.items():
            if not isinstance(choices, list) or not choices:
                raise BidafError(f"{path}: [sweep] takes a list of values for {key}, not {choices!r}.")
            sweep[prefix + key] = [checked({key: choice}, training)[key] for choice in choices]
    return Setup(
        sweep=sweep,
        fine_tune=base.fine_tune | checked(values.pop("fine_tune", {}), training),
        augment=base.augment | {name: checked(table, augmenting) for name, table in augment.items()},
        report=base.report | checked(values.pop("report", {}), ["dev_file", "test_file"]),
        row=build(RowSettings, checked(values.pop("row"), names_of(RowSettings))) if "row" in values else None,
        settings=base.settings | checked(values, [*training, *_TABLES]),
    )


def require_known(values: Values, known: Collection[str], complaint: str) -> None:
    if unknown := min(values.keys() - set(known), default=None):
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(unknown, known, 1))
        raise BidafError(f"{complaint} {unknown}.{hint}")


def single_run_settings(name: str, given: Values) -> dict[str, Any]:
    """A set-up's settings under `given`, if it is one that a single command can run."""
    setup = load_setup(name)
    values = setup.settings | dict(given)
    made_first = any(file.startswith(AUGMENTED) for file in build(DataSettings, values).train_file)
    if made_first or setup.sweep or "train_file" in setup.fine_tune or (setup.row and setup.row.ensemble):
        path = Path(name)
        raise BidafError(f"{name} has several stages. Run it with `bidaf reproduce {path.parent} --only {path.stem}`.")
    return with_datasets(values)


def _with_underscores(table: Any, path: Path) -> dict[str, Any]:
    """Keys take hyphens or underscores, as flags do."""
    if not isinstance(table, dict):
        raise BidafError(f"{path}: expected a table, not {table!r}.")
    names = [key.replace("-", "_") for key in table]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BidafError(f"{path} gives {repeated[0]} twice, in two spellings. Keep one.")
    return dict(zip(names, table.values(), strict=True))


def with_datasets(values: Values) -> dict[str, Any]:
    datasets_dir = build(DataSettings, values).datasets_dir

    def placed(name: str) -> str:
        if not name.startswith(DATASETS):
            return name
        path = Path(datasets_dir, name.removeprefix(DATASETS))
        if not path.exists():
            raise BidafError(f"There is no {path}. Unpack the course's archive there, or name it with --datasets_dir.")
        return str(path)

    return with_paths(values, placed)


def _find(name: str, folder: Path, wanted_as: str) -> Path:
    for root in (folder, BUNDLED):
        for path in (root / name, root / f"{name}.toml", root / name / "setup.toml"):
            if path.is_file():
                return path.resolve()
    paths = sorted(BUNDLED.rglob("*.toml"))
    names = [path.relative_to(BUNDLED).with_suffix("").as_posix().removesuffix("/setup") for path in paths]
    raise BidafError(f"There is no set-up called {name}{wanted_as}. Give a TOML file, or one of: {', '.join(names)}.")
