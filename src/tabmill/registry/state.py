"""What a registry remembers beside its versions, and the rules that the user sets for it."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from tabmill.options import Options


class Gate(Options):
    margin: float = Field(
        0.02, ge=0, le=1, description="The loss that may pass as noise, as a share of the error."
    )
    floor: float | None = Field(None, description="The worst test score that may be promoted.")
    keep: int = Field(10, ge=1, description="Versions kept, beside the champion and its fallback.")


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str
    challenger_score: float | None = None
    champion_score: float | None = None
    debt: float = 0.0


class State(BaseModel):
    champions: list[int] = []
    """Each champion in turn. The last one serves, and a rollback returns to the one before."""
    verdicts: dict[int, Verdict] = {}
    judged: str = ""
    """The challenger and gate settings that were judged last, and need not be again."""
    withdrawn: list[int] = []
    """Versions that a person replaced. Only a person brings them back."""
    debt: float = 0.0
    """Small losses accepted since the last clear gain, as a share of the error."""
    test_uses: dict[str, int] = {}
    """How often the gate has looked at the test rows of each ledger."""
