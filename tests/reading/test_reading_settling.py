import os
import time
from unittest import mock

import pytest

from tabmill.read.settling import settled, stamp, stamps, wait_until_settled


@pytest.fixture
def files(tmp_path):
    """Three files that were written long ago."""
    (tmp_path / "inbox").mkdir()
    paths = [tmp_path / "inbox" / name for name in ("b.csv", "a.csv", "c.csv")]
    for path in paths:
        path.write_bytes(b"x\n1\n")
        os.utime(path, (1000, 1000))
    return paths


def test_a_stamp_still_names_the_receipts_already_on_disk(files):
    assert stamp(files[0]) == "c2d773e86afbcc015f8a"


def test_a_stamp_changes_with_the_size_or_the_time(files):
    before = stamps(files)
    files[0].write_bytes(b"x\n12\n")
    os.utime(files[0], (1000, 1000))
    os.utime(files[1], (1001, 1001))
    assert settled(before, stamps(files)) == [files[2]]


def test_a_file_must_be_there_both_times(files):
    before = stamps(files[:2])
    files[0].unlink()
    assert list(stamps(files)) == [str(files[1]), str(files[2])]
    assert settled(before, stamps(files)) == [files[1]]


@pytest.mark.parametrize(("age", "wait"), [(600, 0), (40, 20), (-3600, 60)])
def test_the_wait_ends_when_the_newest_file_is_old_enough(files, age, wait):
    os.utime(files[1], (time.time() - age,) * 2)
    with mock.patch("time.sleep") as sleep:
        assert wait_until_settled(files, 60) == files
    sleep.assert_called_once_with(pytest.approx(wait, abs=5))


def test_files_that_grow_or_vanish_during_the_wait_have_not_settled(files):
    def meanwhile(_):
        files[0].write_bytes(b"x\n1\n2\n")
        files[1].unlink()

    with mock.patch("time.sleep", meanwhile):
        assert wait_until_settled(files, 2) == [files[2]]


def test_no_files_is_not_an_error(tmp_path):
    assert wait_until_settled([], 2) == wait_until_settled([tmp_path / "gone.csv"], 2) == []
