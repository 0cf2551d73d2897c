"""The settings of a model's training."""

from dataclasses import asdict, dataclass

from monty.json import MSONable

from jobflow_chromo.schemas.errors import InputError


@dataclass
class Sizes(MSONable):
    """Its fields are whole numbers, all but ``seed`` above 0."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if type(value) is not int or not (name != "seed") <= value <= 100_000:
                raise InputError(f"{name} is {value!r}, but must be a whole number up to 100,000")
