from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

import dagster as dg
import pytest
from dagster._utils.schedules import cron_string_iterator
from hypothesis import given, settings
from hypothesis import strategies as st

from tabmill.errors import TabmillError
from tabmill.project.schedule import Schedule

GAP_HOURS = {
    "@hourly": 1,
    "@daily": 24,
    "@weekly": 7 * 24,
    "@monthly": 31 * 24,
    "* * * * *": 1 / 60,
    "*/45 * * * *": 0.75,
    "0 1,22 * * *": 21,
    "*/15 9-17 * * MON-FRI": 63.25,
    "0 3 * * sat-sun": 6 * 24,
    "0 3 * * 7": 7 * 24,
    "0 3 * * 1#2": 35 * 24,
    "0 3 * * L5": 35 * 24,
    "0 3 L * *": 31 * 24,
    "0 3 31 * *": 61 * 24,
    "0 3 13 * fri": 7 * 24,
    "0 3 1 jan,jul *": 184 * 24,
    "0 3 * 1-11 *": 32 * 24,
    "0 3 * 1-11 1": 42 * 24,
    "0 3 29 2 *": 1461 * 24,
}
FIELDS = [
    "* 0 59 60 */7 */0 5-1 10/20 1,2 L ?",
    "* 3 23 24 9-17 22-2 */5",
    "* * 0 1 29 30 31 30,31 L 15W LW 20-L */10 ?",
    "* * 0 2 2 feb 4 13 nov-feb */3",
    "* * 0 7 8 wed sat-sun 1-5 1#2 1#6 1,2#3 L5 5L ?",
]


def in_dagster(cron):
    return dg.ScheduleDefinition(name="s", job_name="j", cron_schedule=cron)


@pytest.mark.parametrize(("cron", "hours"), GAP_HOURS.items())
def test_the_longest_gap_is_that_of_dagsters_ticks(cron, hours):
    assert Schedule.checked(cron=cron).longest_gap == timedelta(hours=hours)
    start = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
    ticks = cron_string_iterator(start, in_dagster(cron).cron_schedule, "UTC")
    some = islice(ticks, 5 if hours > 10_000 else 400)
    assert max(b - a for a, b in pairwise(some)) == timedelta(hours=hours)


@settings(max_examples=400)
@given(st.tuples(*(st.sampled_from(field.split()) for field in FIELDS)).map(" ".join))
def test_dagster_takes_whatever_passes(cron):
    try:
        Schedule.checked(cron=cron)
    except TabmillError:
        return
    in_dagster(cron)


@pytest.mark.parametrize(
    "cron",
    [
        "",
        "every day",
        "@reboot",
        "0 3 0 * *",
        "0 0 31 2 *",
        "0 0 31 2 mon",
        "0 0 31 4 *",
        "0 0 15W * *",
        "0 0 3 * * *",
        "60 * * * *",
        "R 3 * * *",
    ],
)
def test_what_dagster_could_not_keep_to_is_refused(cron):
    with pytest.raises(TabmillError, match="is not a cron schedule"):
        Schedule.checked(cron=cron)


def test_text_alone_is_a_schedule_in_utc():
    assert Schedule.model_validate("@daily") == Schedule(cron="@daily", timezone="UTC")


def test_a_mistyped_zone_gets_a_suggestion():
    with pytest.raises(TabmillError, match='Did you mean "Europe/Paris"'):
        Schedule.checked(cron="@daily", timezone="Europe/Pari")
