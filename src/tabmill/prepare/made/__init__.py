"""The `made_features` step: a search for features that explain what small trees leave over."""

import numpy as np
import polars as pl
from pydantic import Field

from tabmill.families.boosting import BOOSTING
from tabmill.families.family import Problem, Shape
from tabmill.families.view import RAW
from tabmill.model.formulas import Formulas
from tabmill.model.matrix import for_scikit
from tabmill.prepare.automatic import learn_encoding
from tabmill.prepare.made.arithmetic import find_formulas
from tabmill.prepare.made.crossing import could_be_codes, find_crosses, learn_crosses
from tabmill.prepare.made.residuals import Residuals
from tabmill.prepare.step import Context, Crossed, MakingStep

_TREES = {"n_estimators": 60, "learning_rate": 0.15, "max_leaf_nodes": 6, "max_bins": 63}
_ROWS = 5_000
_ROWS_FOR_CODES = 20_000


class MadeFeatures(MakingStep):
    """Searches for arithmetic of two or three numbers, a number against its category's mean, and
    crosses of codes. It runs after the other column steps."""

    formulas: int = Field(30, ge=0, le=500, description="The most columns to make by arithmetic.")
    crosses: int = Field(30, ge=0, le=500, description="The most codes and crosses to encode.")

    def learn(self, frame: pl.DataFrame, context: Context) -> tuple[Formulas, Crossed | None]:
        chosen = frame.select(self.chosen(frame))
        some = np.random.default_rng(context.seed).permutation(frame.height)[:_ROWS_FOR_CODES]
        residuals = _residuals(frame[some], context.take(some))
        sample = chosen.select(pl.all().gather(some))
        codes = [column.name for column in sample if could_be_codes(column)]
        formulas = find_formulas(sample.head(_ROWS), codes, residuals.head(_ROWS), self.formulas)
        crosses = find_crosses(sample.select(codes), context.groups[some], residuals, self.crosses)
        return formulas, learn_crosses(frame, crosses, context) if crosses else None


def _residuals(frame: pl.DataFrame, context: Context) -> Residuals:
    x, y = for_scikit(learn_encoding(frame, RAW, context, {}, set())[1]), context.y
    if len(np.unique(y)) < 2:
        return Residuals(np.zeros((len(y), 1)))
    if not context.classes:
        y = y.clip(*np.quantile(y, [0.005, 0.995]))
    shape = Shape(len(y), x.shape[1], context.classes)
    rounds = 60 if context.classes <= 6 else 10
    trees = BOOSTING.build(_TREES, shape, context.seed).estimator
    found = next(Problem(x[:_ROWS], y[:_ROWS], None, x, context.classes).grow(trees, [rounds]))
    return Residuals.of(y, found)
