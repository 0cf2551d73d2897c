"""The ``space`` of a campaign file on whole molecules."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from jobflow_chromo.presets.campaign_file import Section


class MoleculesSection(Section):
    """A table of molecules, or an R-group library."""

    table: Path | None = None
    cores: Path | None = None
    groups: Path | None = None
    breed: int = 0
    max_sa: float = Field(2.5, ge=1, le=10)
    max_heavy_atoms: int | None = None
    diverse: int | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.table and (other := self.model_fields_set - {"table"}):
            raise ValueError(f"{min(other)} is for an R-group library, and can't go with table")
        return self

    def build(self, folder: Path, descriptors: Literal["orbitals", "paper"]) -> Any:
        """Return the space. Paths are relative to `folder`."""
        from jobflow_chromo.chem.rgroups import read_cores, read_groups
        from jobflow_chromo.learn.rgroup_space import RGroupSpace
        from jobflow_chromo.learn.table_space import TableSpace

        if self.table:
            return TableSpace(str(folder / self.table), descriptors)
        cores = read_cores(self.cores and folder / self.cores)
        groups = read_groups(self.groups and folder / self.groups)
        if self.breed:
            from jobflow_chromo.chem.breeding import breed_groups

            groups += breed_groups(groups, self.breed, self.max_sa)
        limits = self.given("max_heavy_atoms", "diverse")
        return RGroupSpace(cores, groups, descriptors=descriptors, **limits)
