# A search for hole-transport materials, or for any properties of organic molecules.
# Only `preset` is required. Run it with: chromo run THIS_FILE --dir results
preset: hole-transport

space:
  max_heavy_atoms: 30       # in a product; leave it out for the whole built-in library
  # cores: cores.csv        # smiles with a * at each site; omit for the built-in cores
  # groups: groups.csv      # smiles with one *; omit for the built-in groups
  # breed: 20               # add that many groups from a genetic algorithm,
  # max_sa: 2.5             # each within this synthetic accessibility (1 is easy, 10 hard)
  # diverse: 2000           # keep that many products, as unlike each other as can be
# space: {table: molecules.csv}   # or a table with smiles, a .smi file or an SDF file

# xtb takes seconds a molecule, and suits a trial on a laptop. Its hits are not leads.
# dft takes hours a molecule, and is what the default is when this line is left out.
level: xtb

# These apply at the dft level.
engine: pyscf               # or psi4
functional: b3lyp
basis: midi!

# oxidation_v = intercept_v − slope × homo_ev. The default intercept gives NPB 0.88 V.
# oxidation: {slope: 1}

# In place of the level and all below it:
# evaluator: {lookup: molecules.csv}        # reveals a row's columns once it is picked
# evaluator: {function: mine.py:measure}    # takes a SMILES, returns {name: number}
# evaluator: {absorption: {solvent: dcm}}   # the packaged model's absorption_nm

# Each curve is 0.8 at good and 0.2 at bad, and may have a weight.
# objective:                # the defaults at the dft level
#   hole_reorganization_ev: {good: 0.1, bad: 0.3}         # good below bad: lower is better
#   oxidation_v: {target: 0.88, good: 0.15, bad: 0.3}     # distances from a target
hit_score: 0.8              # the least geometric mean of the curves that makes a hit

strategy: default           # or paper, the method of Abroshan et al.; or random, as a baseline
initial: 16                 # picks in generation 0; without these three lines, 50 + 10 × 50
batch: 8                    # picks in each later generation
generations: 3              # after generation 0; raise it to extend a campaign
seed: 0
# previews: 1000            # the most that get a quick xTB look, to choose the picks among

# earlier_results: old.csv  # smiles and the objective's properties at the same level, to learn from
# stop: {cpu_hours: 5000, leads: 20, plateau: 3}    # each ends the campaign early
