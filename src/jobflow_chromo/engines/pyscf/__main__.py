"""Start the PySCF worker in the current folder."""

from jobflow_chromo.engines.pyscf.tasks import calculate
from jobflow_chromo.engines.worker import serve

if __name__ == "__main__":
    serve(calculate)
