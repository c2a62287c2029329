"""Run a folder of set-ups and print our table beside the published one. Run it again to resume."""

from dataclasses import replace
from pathlib import Path

from bidaf.errors import BidafError
from bidaf.files import content_key, require_writable
from bidaf.settings import Names, Positional, Switch, group, setting, without
from bidaf.settings.config import MethodsConfig, RecipeConfig
from bidaf.settings.setups import BUNDLED
lazy from bidaf.experiments.planning import DryRun
lazy from bidaf.experiments.reproduction import Reproduction
lazy from bidaf.experiments.stages import Stages
lazy from bidaf.experiments.table import as_markdown, write_results


@group
class ReproduceSettings:
    """Reproducing; other flags apply to every row, but not to its fine-tuning"""

    folder: Positional[Names] = setting((), "a folder of set-ups, such as setup/robustqa")
    only: Names = setting((), "the rows to run, by file name; by default all")
    scale: float = setting(1.0, "share of each run to do; annealing and evaluation periods shrink with it", gt=0, le=1)
    seeds: tuple[int, ...] = setting((), "train each row once with each of these, and allow for their spread")
    share_first_run: Switch = setting(False, "with --seeds, repeat only the fine-tuning")
    report_file: Names = setting((), "score the rows on these files instead; training does not change")
    dry_run: Switch = setting(False, "only list the stages, with their estimated times")
    save_dir: str = setting("save", "the stages go under its reproduce/")
    num_visuals: int = setting(10, "text samples to show in TensorBoard")


class ReproduceConfig(MethodsConfig, RecipeConfig):
    reproduce: ReproduceSettings


def run(config: ReproduceConfig) -> None:
    settings = config.reproduce
    if len(settings.folder) != 1:
        raise BidafError("Name one folder of set-ups, such as setup/robustqa.")
    given = Path(settings.folder[0])
    folder = given if given.is_dir() else BUNDLED / given.as_posix().removeprefix("setup/")
    if not folder.is_dir():
        raise BidafError(f"There is no folder {given}.")

    home = Path(settings.save_dir, "reproduce", folder.resolve().name)
    require_writable(home)
    overrides = without(config.asked(), ReproduceSettings) | {"num_visuals": settings.num_visuals}
    if settings.seeds and "seed" in overrides:
        raise BidafError("Give --seed or --seeds, but not both.")
    if settings.share_first_run and not settings.seeds:
        raise BidafError("--share_first_run has no effect without --seeds.")
    stages = (DryRun if settings.dry_run else Stages)(home, settings.scale, overrides, None, settings.share_first_run)
    seeded = [replace(stages, seed=seed) for seed in settings.seeds] or [stages]
    reproduction = Reproduction(folder, seeded, settings.report_file)
    if isinstance(stages, DryRun):
        reproduction.plan(settings.only)
        print(*stages.lines(), sep="\n")
        return

    rows = reproduction.rows(settings.only)
    unshown = ("folder", "only", "scale", "save_dir", "num_visuals")
    flags = {"scale": f"{settings.scale:g}"} | {name: it for name, it in config.asked().items() if name not in unshown}
    table = as_markdown(rows, flags)
    stem = home / f"results-{content_key(table)[:8]}"  # so that another call's table is never lost
    write_results(stem, rows, flags)
    print(f"\n{table}\nSaved as {stem}.md, .csv, .tex and .png")
