import ast
import re
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder
from helpers import ROOT

# Each part may import only those before it.
LAYERS = [
    *("errors", "progress", "files", "settings", "data", "runtime", "features", "retrieval", "model", "storage"),
    *("inference", "evaluation", "augment", "training", "experiments", "server", "commands"),
    *("testing", "__init__", "__main__"),
]


def test_each_part_imports_only_parts_before_it():
    for path in (ROOT / "bidaf").rglob("*.py"):
        part = path.relative_to(ROOT / "bidaf").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for imported in re.findall(r"(?:^| )bidaf\.(\w+)", " ".join(prefix + name.name for name in node.names)):
                    assert LAYERS.index(imported) <= LAYERS.index(part), f"{path} imports {imported}"


def test_the_wheel_holds_only_the_package_and_finds_its_set_ups(tmp_path):
    with zipfile.ZipFile(next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))) as wheel:
        assert {name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name} == {"bidaf"}
        wheel.extractall(tmp_path)
    subprocess.run([sys.executable, "-m", "bidaf", "setup", "--config", "sample"], check=True)
    assert (tmp_path / "bidaf/bundled/best.pth.tar").is_file()
    assert "../bidaf/bundled_setups/sample/train.json" in (tmp_path / "data/bidaf-setup.json").read_text()


def test_settings_data_retrieval_and_evaluation_import_neither_torch_nor_spacy():
    paths = [*(ROOT / "bidaf" / part).rglob("*.py") for part in ("settings", "data", "retrieval", "evaluation")]
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for path in paths]
    script = f"import sys, {', '.join(modules)}; print(*{{'torch', 'spacy'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT).strip() == ""


def test_only_the_runtime_calls_torchs_private_functions():
    for path in (ROOT / "bidaf").rglob("*.py"):
        assert path.parent.name == "runtime" or not re.search(r"\btorch\.(\w+\.)*_[a-z]", path.read_text()), path
