"""The `features` stage."""

from pathlib import Path

from tabmill.errors import counted
from tabmill.families import family
from tabmill.families.view import SCALED
from tabmill.fit.fitting import refusals
from tabmill.model.amounts import unread_note
from tabmill.model.matrix import Matrix
from tabmill.notes import Note
from tabmill.prepare.recipe import Recipe
from tabmill.prepare.step import Context
from tabmill.stages.job import Job
from tabmill.stages.result import Display, Frame, Result, preview
from tabmill.stages.split import Split

_CELLS = 20_000_000
_FILE = "features.parquet"


class Features(Result):
    rows: int
    columns: int
    stored: list[str]
    """The columns that its file holds."""
    variant: str
    """The options that it is shown for, where the steps are a grid."""
    learned: list[tuple[str, Frame]]
    head: Frame

    @property
    def file(self) -> Path:
        return self.folder / _FILE

    @property
    def step_tables(self) -> dict[str, Frame]:
        return {f"{n}. {name}": table for n, (name, table) in enumerate(self.learned, 1)}

    def display(self) -> Display:
        facts = {
            "rows": self.rows,
            "columns": self.columns,
            "columns stored": len(self.stored),
            "shown for": self.variant or None,
        }
        schema = dict.fromkeys(self.stored[:200], "float")
        return Display(facts, self.step_tables | {"Preview": self.head}, schema=schema)


def features(job: Job, out: Path, split: Split) -> Features:
    """The prepared training rows and what each step learned, to look at and reuse.

    The search never reads this: it fits every step again inside each fold.
    """
    data, pipeline = split.train, job.pipeline
    (steps, varied), *_ = pipeline.step_grid()
    view = SCALED if pipeline.models == "auto" else family(next(iter(pipeline.models))).view
    context = Context(data.y, data.classes, data.groups, pipeline.seed)
    with job.blaming(), refusals():
        preparation, values, y, notes = Recipe(steps, view).fit(data.frame, context)
    named = preparation.named(data.frame.head(1))
    matrix = Matrix(values, named.names, named.sources)
    notes += [unread_note(name, cells) for name, cells in preparation.unread(data.frame).items()]
    if values.shape[1] * len(y) > _CELLS:
        matrix = matrix.take(range(max(1, _CELLS // len(y))))
    prepared = matrix.to_frame()
    prepared.with_columns(split.target.restore(y)).write_parquet(out / _FILE)
    if len(y) < len(data.y):
        said = (
            f"`drop_missing` leaves {counted(len(data.y) - len(y), 'training row')} out of fitting."
        )
        notes.append(Note("dropped_rows", said))
    return Features(
        notes=notes,
        rows=len(y),
        columns=values.shape[1],
        stored=prepared.columns,
        variant=str(varied or ""),
        learned=preparation.describe(),
        head=preview(prepared),
    )
