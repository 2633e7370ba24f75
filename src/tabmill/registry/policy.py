"""The `gate` key of a pipeline file: which versions are promoted, and how many are kept."""

from pydantic import Field

from tabmill.options import Options


class Gate(Options):
    margin: float = Field(
        0.02, ge=0, le=1, description="The loss that may pass as noise, as a share of the error."
    )
    floor: float | None = Field(None, description="The worst test score that may be promoted.")
    keep: int = Field(10, ge=1, description="Versions kept, beside the champion and its fallback.")
