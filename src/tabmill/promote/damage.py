"""Judges an export against the champion's own rows. Each finding names its column and evidence."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tabmill.errors import counted, listed
from tabmill.promote.gate import labels_in_doubt, skill
from tabmill.promote.yardstick import Measured, Rise, Yardstick, measure
from tabmill.score.magnitudes import magnitudes, other_units
from tabmill.screen.quick import as_outcomes, as_ranks, predictions
from tabmill.table.formats import as_text
from tabmill.table.hashes import frame_hashes
from tabmill.table.parts import TIME

FEWEST_ROWS = 20
_LOST = 0.5
"""An export with less than this share of the champion's rows was cut short."""
_STUCK = 0.25
"""By how much one value's share of a column must grow."""
_FEW_LEVELS = 60
_OTHER_UNITS = 4.0
_UNLABELLED = 0.55
"""Of a class's expected rows, the share below which its labels are taken to be missing."""
_GIVES_AWAY = 0.8
_LEARNED_ROWS = 3_000


def lost_rows(before: int, now: int) -> Iterator[str]:
    if now < _LOST * before:
        yield f"it has {counted(now, 'row')}, and the champion had {before:,}"


def rewritten_history(
    champion: Yardstick, then: pl.DataFrame, now: pl.DataFrame, margin: float
) -> Iterator[str]:
    """`then` are test rows of the champion's, and `now` the same rows in the export.

    Rows may be updated in place, so a change counts only if it makes the champion's score fall.
    """
    manifest = champion.scored.manifest
    columns = [*manifest.inputs.features, manifest.target.column]
    differs = {name: frame_hashes(then[[name]]) != frame_hashes(now[[name]]) for name in columns}
    changed = np.any(list(differs.values()), axis=0)
    if manifest.target.classes:
        changed &= manifest.target.encode(now[manifest.target.column]) >= 0
    if changed.sum() < FEWEST_ROWS / 2:
        return
    before, after = (measure(champion.scored, rows.filter(changed)) for rows in (then, now))
    rise = Rise.paired(before.losses, after.losses)
    overall = rise.share * changed.mean()
    name = max(columns, key=lambda name: differs[name].mean())
    if overall > margin and (rise.sureness > 2 or _unrecognizable(then[name], now[name])):
        example = int(differs[name].argmax())
        yield (
            f'"{name}" was rewritten in {differs[name].mean():.0%} of the rows that the champion '
            f"knew, as from {listed([then[name][example]])} to {listed([now[name][example]])}, "
            f"and its error on them grew by {overall:.0%}"
        )


def _unrecognizable(then: pl.Series, now: pl.Series) -> bool:
    """Whether a number column has nothing to do with what it was, or is in other units."""
    if not (then.dtype.is_numeric() and now.dtype.is_numeric()):
        return False
    ranks = [each.rank().fill_null(0).to_numpy() for each in (then, now)]
    sizes = [np.nanmean(np.abs(each.to_numpy())) if each.count() else 0 for each in (then, now)]
    return not (skill(*ranks) > 0.25 and sizes[0] / 2 < sizes[1] < sizes[0] * 2)


def damaged_columns(champion: Yardstick, new: Measured, margin: float) -> Iterator[str]:
    """Columns that the champion relies on, which are stuck, blank or in other units in new rows."""
    manifest, fell = champion.serving.manifest, champion.fall_on(new).exceeds(margin, 2)
    where = f"in {counted(len(new.y), 'new row')}"
    for name in manifest.inputs.features:
        old, values = champion.rows[name], new.rows[name]
        if name == manifest.time or old.dtype.is_temporal():
            continue
        sizes = magnitudes(old.to_frame()).get(name) if values.dtype.is_numeric() else None
        if sizes and (evidence := other_units(values, sizes)) and champion.relies_on(name, margin):
            yield f'"{name}" seems to be in other units {where}: {evidence}'
        elif fell and (unseen := _unseen(old, values)) and champion.relies_on(name, margin):
            yield f'"{name}" holds mostly unknown values {where}: {listed(unseen, 3)}'
        elif (stuck := _stuck(old, values)) and not _comes_in_spells(champion.rows, name, values):
            is_category = old.n_unique() <= _FEW_LEVELS and values.mode().drop_nulls().len()
            if champion.relies_on(name, margin) and not (
                is_category and _is_true(champion, name, new, fell)
            ):
                yield stuck


def _stuck(old: pl.Series, new: pl.Series) -> str | None:
    """The evidence, if one value has taken over."""
    before, now = (frame_hashes(each.to_frame()) for each in (old, new))
    values, first, counts = np.unique(now, return_index=True, return_counts=True)
    top = int(counts.argmax())
    share, was = counts[top] / len(now), float(np.mean(before == values[top]))
    noise = np.sqrt(max(was * (1 - was), 0.01) / len(now))
    if share - was < max(5 * noise, _STUCK * (1 - was), 0.08):
        return None
    value = new[int(first[top])]
    said = f'"{new.name}" is {"missing" if value is None else listed([value])}'
    return f"{said} in {share:.0%} of {counted(len(new), 'new row')}, against {was:.0%} before"


def _comes_in_spells(rows: pl.DataFrame, name: str, new: pl.Series) -> bool:
    """Whether it was as constant over earlier stretches of time, as a month or a season is."""
    if TIME not in rows or new.null_count() > len(new) / 2:
        return False
    ordered = rows.sort(TIME)[name]
    step = min(len(new), len(ordered) // 3)
    spells = [
        _commonest(ordered[start : start + step])
        for start in range(0, len(ordered) - step + 1, step)
    ]
    return max(spells) > max(0.7 * _commonest(new), 1.2 * _commonest(ordered))


def _commonest(values: pl.Series) -> float:
    return int(values.unique_counts().to_numpy().max()) / len(values)


def _is_true(champion: Yardstick, name: str, new: Measured, fell: bool) -> bool:
    """Rows that really share a level, such as one shop's, are predicted worse without it."""
    rise = Rise.paired(new.losses, champion.without(champion.serving, name, new).losses)
    return rise.sureness > (2 if fell else -1)


def _unseen(old: pl.Series, new: pl.Series) -> list[str]:
    if old.dtype != pl.String or old.n_unique() > min(200, len(old) / 10):
        return []
    strangers = as_text(new).filter(~as_text(new).is_in(old.implode())).drop_nulls()
    return strangers.unique(maintain_order=True).to_list() if len(strangers) > len(new) / 2 else []


def damaged_labels(champion: Yardstick, new: Measured) -> Iterator[str]:
    target, usual = champion.serving.manifest.target, champion.usual
    where = counted(len(new.y), "new row")
    doubted = labels_in_doubt(new.y, new.output, float(np.nan_to_num(usual.skill)))
    if doubted and _is_learnable(champion, new):
        return
    if target.classes:
        before = (
            np.bincount(target.encode(champion.rows[target.column]), minlength=target.classes)
            / champion.rows.height
        )
        expected = np.minimum(new.output.sum(axis=0), before * len(new.y))
        found = np.bincount(new.y, minlength=target.classes)
        for k in np.flatnonzero(
            (found < _UNLABELLED * expected)
            & (expected - found > 3.5 * np.sqrt(expected * (1 - before)))
        ):
            yield (
                f'"{target.column}" is "{target.labels[k]}" in {found[k]:,} of {where}, where '
                f"{expected[k]:,.0f} were to be expected, as if those were not labelled yet"
            )
    elif stuck := _stuck(champion.rows[target.column], new.rows[target.column]):
        yield stuck
    elif not doubted:
        ratio = _size(new) / _size(usual)
        if not 1 / _OTHER_UNITS < ratio < _OTHER_UNITS:
            yield (
                f'"{target.column}" seems to be in other units: in {where} it is {ratio:.3g} '
                "times what was to be expected"
            )
    if doubted:
        yield (
            f'the labels are in doubt: in {where} "{target.column}" has nothing to do with the '
            "champion's predictions, and cannot be learned from the features either"
        )


def _size(found: Measured) -> float:
    return float(np.abs(found.y).mean() / max(np.abs(found.output).mean(), 1e-300)) or 1e-300


def _is_learnable(champion: Yardstick, new: Measured) -> bool:
    """Whether the new rows follow some rule, about as well as the old ones do."""
    manifest, rows = champion.serving.manifest, min(len(new.y), _LEARNED_ROWS)

    def learned(frame: pl.DataFrame) -> float:
        outcomes = as_outcomes(
            manifest.target.encode(frame[manifest.target.column]), manifest.target.classes
        )
        x, folds = (
            as_ranks(frame.select(list(manifest.inputs.features)), outcomes),
            np.arange(frame.height) % 3,
        )
        found = np.empty_like(outcomes)
        for fold in range(3):
            found[folds == fold] = predictions(x, outcomes, folds != fold, folds == fold)
        return float(np.nan_to_num(skill(outcomes[:, 0], found[:, 0])))

    return learned(new.rows.head(rows)) > max(
        2.5 / np.sqrt(rows), 0.4 * learned(champion.train.head(rows))
    )


def telltale_columns(
    rows: pl.DataFrame, y: np.ndarray, classes: int, usual_skill: float
) -> Iterator[str]:
    """Among the new columns in `rows`, any that alone nearly gives the label."""
    outcomes, halves = as_outcomes(y, classes), np.arange(len(y)) % 2 == 0
    for column in rows if len(y) >= 2 * FEWEST_ROWS else ():
        ranks = (
            column.rank("dense" if column.dtype == pl.String else "min")
            .fill_null(0)
            .to_numpy()
            .astype(int)
        )
        bins = ranks if column.dtype == pl.String else np.where(ranks, 1 + ranks * 40 // len(y), 0)
        found = np.empty_like(outcomes)
        for half in (halves, ~halves):
            sizes = np.bincount(bins[~half], minlength=bins.max() + 1) + 1
            sums = [
                np.bincount(bins[~half], each[~half] - each.mean(), len(sizes))
                for each in outcomes.T
            ]
            found[half] = (np.column_stack(sums) / sizes[:, None])[bins[half]]
        truth = outcomes - outcomes.mean(axis=0)
        alone = (truth * found).sum() / max(np.sqrt((truth**2).sum() * (found**2).sum()), 1e-300)
        if alone > _GIVES_AWAY and 1 - alone**2 < 0.7 * (1 - usual_skill**2):
            yield (
                f'the new column "{column.name}" alone nearly gives the label (correlation '
                f"{alone:.2f}, against {usual_skill:.2f} for the whole champion); `drop` it if it "
                "is not known at prediction time"
            )
