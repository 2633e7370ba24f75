"""`tabmill check`: tries every file of a project against its data, without training."""

import tempfile
from dataclasses import replace
from pathlib import Path

from tabmill.engine.run import Run
from tabmill.errors import TabmillError, naming
from tabmill.project.pipeline import read_pipeline
from tabmill.project.project import Project
from tabmill.search.grid import try_candidates
from tabmill.sql.query import check_syntax


def problems(project: Project, name: str) -> list[str]:
    """What would stop a run before its search. Nothing in the project or its home is changed."""
    with tempfile.TemporaryDirectory(prefix="tabmill-check-") as home:
        scratch = replace(project, home=Path(home), read_only=True)
        try:
            read_pipeline(project, name)
            if (sql := project.sql(name)) is not None:
                with naming(project.label(project.sql_file(name))):
                    check_syntax(sql)
            run = Run(scratch, name)
            run.result("features")
            with run.job.blaming():
                try_candidates(run.result("split").train, run.job.pipeline)
        except TabmillError as error:
            return [str(error).replace(f"; see {scratch.folder(name) / 'rejected.csv'}", "")]
    return []


def orphans(project: Project) -> list[str]:
    """A query or contract under a misspelt name would silently not apply."""
    files = [*project.root.glob("sql/*.sql"), *project.root.glob("schemas/[!_]*.py")]
    return [
        f"{project.label(file)} belongs to no pipeline."
        for file in sorted(files)
        if file.stem not in project.names()
    ]
