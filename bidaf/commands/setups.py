"""Set-ups: TOML files of settings, each a small difference from the one that its `base` names."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from bidaf.errors import BidafError
from bidaf.files import read_text
from bidaf.settings import TRAIN_GROUPS, DownloadSettings, names_of, with_paths

_PACKAGE = Path(__file__).parent.parent
# Inside the package when installed from a wheel, and beside it in a checkout.
BUNDLED = _PACKAGE / "setups" if (_PACKAGE / "setups").is_dir() else _PACKAGE.parent / "setup"


def load_setup(name: str, folder: Path = Path(), within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A set-up's settings over its base's. Its data files are named relative to itself."""
    path = _find(name, folder)
    if path in within:
        raise BidafError(f"{path} is its own base.")
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise BidafError(f"{path} is not valid TOML: {error}.") from error
    values = {key.replace("-", "_"): value for key, value in values.items()}
    base = load_setup(str(values.pop("base")), path.parent, (*within, path)) if "base" in values else {}
    known = names_of(*TRAIN_GROUPS, DownloadSettings)
    for key in values.keys() - set(known):
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(key, known, 1))
        raise BidafError(f"{path}: there is no setting called {key}.{hint}")
    return base | with_paths(values, lambda file: str(path.parent / file))


def _find(name: str, folder: Path) -> Path:
    for root in (folder, BUNDLED):
        for path in (root / name, root / f"{name}.toml", root / name / "setup.toml"):
            if path.is_file():
                return path.resolve()
    paths = sorted(BUNDLED.rglob("*.toml"))
    names = [path.relative_to(BUNDLED).with_suffix("").as_posix().removesuffix("/setup") for path in paths]
    raise BidafError(f"There is no set-up called {name}. Give a TOML file, or one of: {', '.join(names)}.")
