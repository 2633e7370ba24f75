"""What a registry remembers beside its versions."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str
    challenger_score: float | None = None
    champion_score: float | None = None
    debt: float = 0.0
    held: bool = False
    """Whether a person must look at the export."""
    changing: bool = False
    """Whether its rows differed from the champion's in a way that later ones may bear out."""


@dataclass
class State:
    champions: list[int]
    """Each champion in turn. The last one serves, and a rollback returns to the one before."""
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    judged: str = ""
    """The challenger and gate settings that were judged last, and need not be again."""
    withdrawn: list[int] = field(default_factory=list)
    """Versions that a person replaced. Only a person brings them back."""
    debt: float = 0.0
    """Small losses accepted since the last clear gain, as a share of the error."""
    test_uses: dict[str, int] = field(default_factory=dict)
    """How often the gate has looked at the test rows of each ledger."""
