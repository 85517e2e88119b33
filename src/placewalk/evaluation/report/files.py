"""An Evaluation as a folder of files."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from placewalk.atomic import replacing
from placewalk.data.io.export import write_parts
from placewalk.evaluation.report.charts import draw_all
from placewalk.evaluation.report.tables import all_tables, case_table, data_table, task_tables
from placewalk.evaluation.results import Results
from placewalk.evaluation.runner.cache import make_folder, versions
from placewalk.evaluation.verdict import TASKS


def write_all(found: Results, folder: Path) -> None:
    """Writes every file, even an empty one, so that none is left from an earlier run."""
    make_folder(folder)
    frames = {
        "metrics.csv": found.metrics,
        "figures.csv": found.figures,
        "slices.csv": found.slices,
        "comparisons.csv": found.comparisons,
        "sweeps.csv": found.sweep_points,
        "timings.csv": found.timings,
        "cases.parquet": found.cases,
    }
    for name, frame in frames.items():
        write_parts([frame], folder / name)
    tables = all_tables(found)
    texts = {
        "manifest.json": json.dumps(manifest(found), indent=2, ensure_ascii=False),
        "tables.md": "\n".join(table.markdown() for table in tables),
        "tables.tex": "\n".join(table.latex() for table in tables),
        "report.html": report(found),
    }
    for name, text in texts.items():
        with replacing(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")


def manifest(found: Results) -> dict[str, Any]:
    """Returns all that is needed to repeat the evaluation, with its verdict and notes, as JSON."""
    return {
        "data": found.sources.hashes,
        "settings": found.config.model_dump(),
        "methods": [entry.describe() for entry in found.entries],
        "sweeps": [{"label": sweep.base.label, "grid": sweep.grid} for sweep in found.sweeps],
        "failures": found.failures,
        "verdict": found.verdict,
        "notes": found.notes,
        "versions": versions(),
    }


def report(found: Results) -> str:
    """Returns the report as one page of HTML."""
    source = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
    charts = draw_all(found)
    return template.render(
        styles=files(__package__).joinpath("report.css").read_text(encoding="utf-8"),
        found=found,
        config=found.config,
        overview=[data_table(found), case_table(found)],
        sections=[(TASKS[task], list(task_tables(found, task)), charts[task]) for task in found.tasks],
        manifest=json.dumps(manifest(found), indent=2, ensure_ascii=False),
    )
