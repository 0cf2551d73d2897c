# What `make demo` runs: five generations on the built-in ligands, at the xTB level.
preset: chromophore
level: xtb
initial: 16
batch: 8
generations: 4
seed: 0
