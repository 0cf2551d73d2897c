import subprocess
import sys

import jobflow_chromo


def test_every_public_name_can_be_imported():
    assert all(getattr(jobflow_chromo, name) is not None for name in jobflow_chromo.__all__)


def test_the_command_line_starts_without_the_heavy_libraries():
    program = "import sys, jobflow_chromo.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"emmet", "jobflow", "pymatgen", "pyscf", "rdkit", "torch"} & set(loaded)
