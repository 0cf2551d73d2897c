"""The PySCF engine. Only `PySCF` is public; the other modules make up its worker."""

from jobflow_chromo.engines.pyscf.engine import PySCF

__all__ = ["PySCF"]
