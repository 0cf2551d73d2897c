# What `make demo` runs: five generations at the xTB level. The ligands are the small built-in ones,
# so that a hit can be checked with B3LYP in minutes.
preset: chromophore
level: xtb
space:
  max_heavy_atoms: 6
objective:                  # a few in a hundred of such small complexes meet this
  gap_ev: [3.5, 6.0]
  r_nd: [0, 0.4]
initial: 16
batch: 8
generations: 4
seed: 0
