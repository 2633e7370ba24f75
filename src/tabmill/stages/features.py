"""The `features` stage."""

from pathlib import Path

from tabmill.engine.run import Run
from tabmill.errors import counted
from tabmill.families import family
from tabmill.families.view import SCALED
from tabmill.fit.candidate import refusals
from tabmill.prepare.matrix import Matrix
from tabmill.prepare.parsing import unread_note
from tabmill.prepare.recipe import Recipe
from tabmill.prepare.step import Context
from tabmill.stages.result import Result, preview
from tabmill.stages.split import dataset, target_of

_CELLS = 20_000_000


def features(run: Run, out: Path) -> Result:
    """The prepared training rows and what each step learned, to look at and reuse.

    The search never reads this: it fits every step again inside each fold.
    """
    data, pipeline = dataset(run.result("split")), run.pipeline
    (steps, varied), *_ = pipeline.step_grid()
    view = SCALED if pipeline.models == "auto" else family(next(iter(pipeline.models))).view
    context = Context(data.y, data.classes, data.units, pipeline.seed)
    with run.blaming(), refusals():
        preparation, values, y = Recipe(steps, view).fit(data.frame, context)
    named = preparation.named(data.frame.head(1))
    matrix = Matrix(values, named.names, named.sources)
    notes = list(dict.fromkeys(context.notes))
    notes += [unread_note(name, cells) for name, cells in preparation.unread(data.frame).items()]
    if values.shape[1] * len(y) > _CELLS:
        matrix = matrix.take(range(max(1, _CELLS // len(y))))
    prepared = matrix.to_frame()
    prepared.with_columns(target_of(run.result("split")).restore(y)).write_parquet(
        out / "features.parquet"
    )
    if len(y) < len(data.y):
        notes.append(
            f"`drop_missing` leaves {counted(len(data.y) - len(y), 'training row')} out of fitting."
        )
    tables = {f"{n}. {name}": table for n, (name, table) in enumerate(preparation.describe(), 1)}
    facts = {"rows": len(y), "columns": values.shape[1], "columns stored": prepared.width}
    return Result(
        facts=facts | ({"shown for": str(varied)} if varied else {}),
        tables=tables | {"Preview": preview(prepared)},
        notes=notes,
        schema=dict.fromkeys(prepared.columns[:200], "float"),
    )
