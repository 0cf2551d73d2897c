import numpy as np
import pytest
from report_speed import invented_campaign

from jobflow_chromo.schemas.campaign import Campaign, CampaignHeader, Generation, Pick, Record
from jobflow_chromo.schemas.records import Evaluation


@pytest.fixture(scope="session")
def make_campaign():
    """Make a campaign of records, each given as its properties and any other fields."""

    def make(zone, *rows, recipe=None, **fields):
        records = []
        for index, row in enumerate(map(dict, rows)):
            parts = {"index": index, "id": f"m{index}", "smiles": "CCO", "generation": 0} | row
            evaluation = None if "pending" in row else Evaluation(**{"level": "test"} | row)
            records.append(Record(**parts, pick=Pick(**parts), evaluation=evaluation))
        header = CampaignHeader(recipe=recipe or {}, space_size=None, planned=99, zone=zone)
        return Campaign(id="test", header=header, records=records, **fields)

    return make


@pytest.fixture(scope="session")
def consensus():
    return invented_campaign(60)


@pytest.fixture(scope="session")
def generated(make_campaign):
    """A generator's campaign: 1, 2 and 3 of each generation's ten molecules are elite."""
    rng, rows = np.random.default_rng(0), []
    for number, place in np.ndindex(3, 10):
        properties = {"desirability": rng.uniform()}
        for name, mean in (("emission_nm", 500), ("quantum_yield", 0.5), ("log_epsilon", 4)):
            value = rng.normal(mean, mean / 10)
            siblings = {"": value, "_spread": mean / 50, "_least": value - 1, "_most": value + 1}
            properties |= {name + suffix: v for suffix, v in siblings.items()}
        rows.append({"generation": number, "hit": place <= number, "properties": properties})
    generations = [
        Generation(number=n, picks=[], statistics={"samples": 12345, "validity": 1 / (n + 2)})
        for n in range(3)
    ]
    return make_campaign({"quantum_yield": (0.4, None)}, *rows, generations=generations)
