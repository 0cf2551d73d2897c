"""What a campaign remembers: candidates, their evaluations, and each generation's picks."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class Candidate(BaseModel):
    """One member of a space."""

    index: int = Field(description="Its place in the space.")
    id: str = Field(description="A short name, unique in the space.")
    smiles: str


class Evaluation(BaseModel):
    """The output of an evaluator's Flow."""

    status: Literal["ok", "screened", "failed"] = "ok"
    reason: str = Field("", description="Why it failed or was screened out.")
    level: str = Field("", description="The level of theory of every property.")
    confirmed: bool = Field(False, description="Whether the level is DFT: a hit is then a lead.")
    properties: dict[str, bool | int | float | None] = Field({}, description="None if unknown.")
    cpu_s: float = 0.0
    details: dict[str, Any] = Field(
        {}, description="JSON for the follow-up. Under a property's name: each functional's value."
    )
