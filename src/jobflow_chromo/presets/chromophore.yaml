# A search for Fe(II) and Co(III) chromophores. Only `preset` is required.
# Run it with: chromo run THIS_FILE --dir results
preset: chromophore

space:
  # ligands: ligands.csv    # a table or .smi file, relative to this file; omit for the built-in set
  max_heavy_atoms: 25       # in one ligand
  metals: [Fe(II), Co(III)]
  # hammett_groups: [NH2, OH, OCH3, CH3, F, Cl, Br, CF3, CN, NO2]   # these names, or SMILES

# xtb takes seconds a complex, and suits a trial on a laptop. Its hits are not leads.
# dft takes hours a complex, and is what the default is when this line is left out.
level: xtb

# These apply at the dft level.
engine: pyscf               # or psi4
functionals: consensus      # the 23, or a list such as [b3lyp, pbe0]
basis: lacvp*
geometry: dft               # or xtb, which skips the DFT optimisations

# A hit is low spin and inside these windows. Each level has defaults on its own scale.
# objective:                # the defaults at the dft level
#   gap_ev: [1.5, 3.5]
#   r_nd: [0, 0.307]

strategy: default           # or paper, the method of Duan et al.; or random, as a baseline
initial: 24                 # picks in generation 0
batch: 8                    # picks in each later generation
generations: 3              # after generation 0; raise it to extend a campaign
hammett_generations: 0      # then these, on the complexes' Hammett derivatives
seed: 0

# earlier_results: old.csv  # smiles, gap_ev, r_nd and low_spin at the same level, to learn from
# stop: {cpu_hours: 5000, leads: 20, plateau: 3}    # each ends the campaign early
# device: cuda              # where the model is trained and the space scored
