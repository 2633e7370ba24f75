"""The commands and their options."""

import argparse
from typing import Any


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="tabmill",
        description="A table in; a validated, tuned and honestly scored model out.",
        epilog="Start with: tabmill train FILE --target COLUMN",
    )
    root.add_argument("--version", action=_Version, nargs=0, help="show the installed version")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, *shared: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.")
        sub.set_defaults(module=_MODULES.get(name, name))
        for option in shared:
            sub.add_argument(option, **_SHARED[option])
        return sub

    train = command(
        "train",
        "write a pipeline for a table, and run it",
        "file",
        "--encoding",
        "--budget",
        "--cluster",
        "--json",
    )
    train.add_argument("--target", required=True, metavar="COL", help="the column to predict")
    train.add_argument("--name", help="the pipeline's name; by default, the file's")
    train.add_argument(
        "--drop", nargs="+", action="extend", metavar="COL", help="columns that are not features"
    )
    train.add_argument(
        "--key", nargs="+", action="extend", metavar="COL", help="columns that identify a row"
    )
    train.add_argument(
        "--test",
        type=_share_or_file,
        metavar="FRACTION|FILE",
        help="the rows to test on; 0.2 by default",
    )
    train.add_argument(
        "--task",
        choices=["binary", "multiclass", "regression"],
        help="by default, from the target's values",
    )
    train.add_argument("--metric", help="by default roc_auc, log_loss or rmse")

    run = command("run", "materialize pipelines through Dagster", "--budget", "--cluster", "--json")
    run.add_argument("names", nargs="*", metavar="NAME", help="by default, all")

    predict = command(
        "predict",
        "score new rows with the champion, or with an exported model",
        "model",
        "file",
        "--encoding",
        "--cluster",
        "--json",
    )
    predict.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a .csv or .parquet file, which is replaced",
    )
    predict.add_argument(
        "--explain", action="store_true", help="add the columns that pushed each prediction most"
    )

    predict.add_argument(
        "--with",
        dest="sources",
        type=_named_file,
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="a side table for an exported model's SQL",
    )
    predict.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="CLASS",
        help="a class of your own that an exported model may hold",
    )

    export = command("export", "write a model as one file that scores anywhere", "name", "--json")
    export.add_argument(
        "version", type=int, nargs="?", metavar="VERSION", help="by default, the champion"
    )
    export.add_argument(
        "-o", "--output", required=True, metavar="FILE.tabmill", help="it is replaced"
    )

    inspect = command(
        "inspect",
        "show how a file is read, with a profile of each column",
        "file",
        "--encoding",
        "--json",
    )
    inspect.add_argument("--sheet", help="a workbook's sheet")
    inspect.add_argument("--table", help="a database's table")
    inspect.add_argument(
        "--dates", choices=["day_first", "month_first", "year_first"], help="how to read 01/02/2024"
    )
    inspect.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark")
    inspect.add_argument(
        "--missing", nargs="+", metavar="VALUE", help="more values that mean missing"
    )

    check = command("check", "try every pipeline, query and contract, without training", "--json")
    check.add_argument("names", nargs="*", metavar="NAME", help="by default, all")
    command("models", "list a pipeline's versions and their scores", "name", "--json")
    command("promote", "make a version the champion", "name").add_argument(
        "version", type=int, metavar="VERSION"
    )
    command("rollback", "return to the champion before this one", "name")
    report = command("report", "open the HTML report", "name")
    report.add_argument(
        "version", type=int, nargs="?", metavar="VERSION", help="by default, the newest"
    )
    command("ui", "serve the Dagster UI with its daemon, on 127.0.0.1").add_argument(
        "--port", type=int, default=3000
    )
    init = command("init", "make a project's folders and first files, overwriting none")
    init.add_argument("folder", nargs="?", default=".", metavar="DIR")
    init.add_argument(
        "--examples", action="store_true", help="add the example pipelines and studies"
    )
    return root


def _share_or_file(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _named_file(text: str) -> tuple[str, str]:
    name, _, file = text.partition("=")
    if not name or not file:
        raise argparse.ArgumentTypeError("write it as NAME=FILE")
    return name, file


def _seconds(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("it must be a number of seconds above 0")
    return float(text)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"tabmill {version('tabmill')}")
        parser.exit()


_MODULES = {
    "run": "train",
    **dict.fromkeys(["models", "promote", "rollback", "report"], "versions"),
}
"""The module of each command that shares one."""
_SHARED: dict[str, dict[str, Any]] = {
    "name": {"metavar": "NAME", "help": "the pipeline"},
    "model": {"metavar": "NAME|FILE.tabmill", "help": "a pipeline, or an exported model"},
    "file": {
        "metavar": "FILE",
        "help": "CSV, Parquet, JSON Lines, Excel, a database file, a glob or a URL",
    },
    "--encoding": {"metavar": "ENC", "help": "the file's text encoding, if it is not UTF-8"},
    "--budget": {"type": _seconds, "metavar": "SECONDS", "help": "spend about this long"},
    "--cluster": {"metavar": "ADDRESS", "help": "a Dask scheduler, or `local`"},
    "--json": {"action": "store_true", "help": "print one JSON value"},
}
