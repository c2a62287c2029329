"""Our results beside the published ones: as Markdown, LaTeX and CSV, and as a plot."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

lazy from matplotlib.figure import Figure

from bidaf.data.predictions import write_sheet
from bidaf.evaluation.scores import datasets_in
from bidaf.experiments.results import Estimate, Row, claims
from bidaf.files import write_atomically, write_text

type Cell = str | int | float | Estimate | None
type Table = dict[str, Sequence[Cell]]  # by column

_GAINS = ("F1 less ", "Gain", "Published gain")  # how the headings of signed columns begin
_LATEX_SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "†": r"\dag{}"}
_LATEX = str.maketrans({sign: f"\\{sign}" for sign in "&%$#_{}"} | {sign: f"${sign}$" for sign in "<>|"} | _LATEX_SIGNS)


def write_results(stem: Path, rows: Sequence[Row], flags: Mapping[str, object]) -> None:
    tables = _tables(rows)
    write_text(stem.with_suffix(".md"), as_markdown(rows, flags))
    write_text(stem.with_suffix(".tex"), "\n".join(map(_latex, tables)))
    for name, table in zip((stem.name, f"{stem.name}-claims"), map(_with_limits_apart, tables), strict=False):
        write_sheet(stem.with_name(f"{name}.csv"), list(table), zip(*table.values(), strict=True))
    with write_atomically(stem.with_suffix(".png")) as file:
        _plot(rows).savefig(file, format="png", dpi=150)


def as_markdown(rows: Sequence[Row], flags: Mapping[str, object]) -> str:
    notes = f"Run with {' '.join(f'--{name} {_typed(value)}' for name, value in flags.items())}.\n"
    notes += "In brackets: 95% intervals, bootstrapped by passage, and paired for a difference. "
    if any(row.spread is not None for row in rows):
        notes += "They allow for the spread between seeds, which is a standard deviation.\n"
    else:
        notes += "With one seed, they leave out the spread between seeds; see --seeds.\n"
    if any(row.selected_on_report for row in rows):
        notes += "† Its checkpoint, threshold or members were chosen on the questions that it is scored on.\n"
    scores, *verdicts = map(_markdown, _tables(rows))
    return "\n".join([scores, notes, *verdicts])


def _tables(rows: Sequence[Row]) -> list[Table]:
    first, scores = rows[0], [row.scores for row in rows]
    parts = {f"{name}/f1": f"{name} F1" for name in datasets_in(first.scores)} | {"weighted_f1": "Weighted F1"}
    results: Table = {
        "Row": [_marked(row) for row in rows],
        "F1": [row.f1 for row in rows],
        "EM": [each["exact"] for each in scores],
        f"F1 less {first.name}": [None, *(row.gain_over(first) for row in rows[1:])],
        "Spread": [row.spread for row in rows],
        "Answerable F1, never abstaining": [each.get("HasAns_f1_forced") for each in scores],
        **{title: [each.get(key) for each in scores] for key, title in parts.items()},
        "Published F1": [row.published.f1 for row in rows],
        "Published EM": [row.published.em for row in rows],
    }
    tested = [*claims(rows)]
    verdicts: Table = {
        "Claim": [claim.text for claim in tested],
        "Rows": [f"{_marked(claim.row)} over {_marked(claim.rival)}" for claim in tested],
        "Published gain": [claim.published_gain for claim in tested],
        "Gain": [claim.gain for claim in tested],
        "Verdict": [claim.verdict for claim in tested],
    }
    filled = (
        {title: cells for title, cells in table.items() if any(cell is not None for cell in cells)}
        for table in (results, verdicts)
    )
    return [*filter(None, filled)]


def _marked(row: Row) -> str:
    return row.name + " †" * row.selected_on_report


def _lines(table: Table) -> list[Sequence[str]]:
    styled = ([_text(cell, "+.1f" if title.startswith(_GAINS) else ".1f") for cell in table[title]] for title in table)
    return [list(table), *zip(*styled, strict=True)]


def _text(cell: Cell, style: str) -> str:
    if isinstance(cell, Estimate):
        return f"{cell.mean:{style}} ({cell.low:{style}} to {cell.high:{style}})"
    return "" if cell is None else " ".join(cell.split()) if isinstance(cell, str) else f"{cell:{style}}"


def _markdown(table: Table) -> str:
    head, *body = ([re.sub(r"[\\|<*`\[]", r"\\\g<0>", cell) for cell in line] for line in _lines(table))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [head, ["---"] * len(head), *body])


def _latex(table: Table) -> str:
    # The braces keep a line that begins with [ or * from being read as an option of the \\ before it.
    head, *body = ("{}" + " & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in _lines(table))
    columns = "".join("l" if isinstance(cells[0], str) else "r" for cells in table.values())
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _with_limits_apart(table: Table) -> Table:
    """Each number in a column of its own."""
    apart: Table = {}
    for title, cells in table.items():
        if any(isinstance(cell, Estimate) for cell in cells):
            for part, name in enumerate((title, f"{title}, low", f"{title}, high")):
                apart[name] = [cell[part] if isinstance(cell, Estimate) else None for cell in cells]
        else:
            apart[title] = cells
    return {title: [round(it, 2) if isinstance(it, float) else it for it in cells] for title, cells in apart.items()}


def _plot(rows: Sequence[Row]) -> Figure:
    figure = Figure(figsize=(7, 1.4 + 0.3 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    means, lows, highs = zip(*(row.f1 for row in rows), strict=True)
    axes.hlines(places, lows, highs)
    axes.plot(means, places, "o", label="Ours, with a 95% interval")
    if published := {place: row.published.f1 for place, row in enumerate(rows) if row.published.f1 is not None}:
        axes.plot([*published.values()], [*published], "x", label="Published")
    axes.set_yticks(places, [*map(_marked, rows)], parse_math=False)
    axes.set(xlabel="F1", ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def _typed(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
