"""Nuclear gradients."""

from typing import Any

import numpy as np

from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.workspace import Workspace


def nuclear_gradient(workspace: Workspace, field: Any, orbitals: Orbitals) -> np.ndarray:
    """Return the self-consistent energy's gradient in hartree per bohr."""
    method = orbitals.install(field).nuc_grad_method()
    method.grids = workspace.fine.grids
    return method.kernel()
