"""Opens an exported model, which may come from anywhere."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tabmill.errors import DamagedError, TabmillError, naming, suggest
from tabmill.model.file import read_model
from tabmill.model.scikit import Trust
from tabmill.model.vetting import vet
from tabmill.read.source import Source
from tabmill.score.predictor import Predictor
from tabmill.score.surroundings import Surroundings


def open_exported(path: Path, sources: Mapping[str, str], trust: Sequence[str]) -> Predictor:
    """`sources` are side tables by name, and `trust` names the user's own types in the file."""
    if not path.is_file():
        raise TabmillError(f"{path}: no such file.")
    try:
        with naming(str(path)):
            stored = read_model(
                path, Trust(types=trust, advice="name it with --trust, or `trust=`"), vet
            )
    except DamagedError as error:
        raise DamagedError(f"{path}: {error} Copy or export it again.") from None
    _, *joined = stored.manifest.inputs.formats
    for name in sources:
        if name not in joined:
            raise TabmillError(
                f'the model joins no source "{name}". {suggest(name, joined)}'.strip()
            )
    given = {name: Source.checked(path=str(where)) for name, where in sources.items()}
    around = Surroundings(
        stored.manifest.rules,
        sources=given,
        advice="which it does not carry. Give it with --with NAME=FILE, or `sources=`",
        protected=list(given.values()),
        sealed=True,
    )
    return Predictor(stored, around)
