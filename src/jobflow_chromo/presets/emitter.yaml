# Invent new emitters: a generator writes molecules, an ensemble grades them, and the best teach it.
# Only `preset` is required. Run it with: chromo run THIS_FILE --dir results
preset: emitter

solvent: dichloromethane    # a name or a SMILES
# colour: green             # or a wavelength in nm; every hit then emits there

# A hit is excellent in three of the four. The paper's limits aren't known, so by default the best
# quarter of the training data is excellent, and the better half is qualified.
# objective:                # null leaves a side open
#   emission_nm: {excellent: [560, null], qualified: [490, null]}
#   quantum_yield: {excellent: [0.6, null], qualified: [0.3, null]}
#   log_epsilon: {excellent: [4.7, null], qualified: [4.5, null]}
#   bandwidth_nm: {excellent: [null, 55], qualified: [null, 70]}

strategy: default           # or paper, the method of Niu et al.; or random, which never learns
samples: 2000               # in each generation
batch: 300                  # picks that teach the generator
generations: 5              # after generation 0; raise it to extend a campaign
seed: 0

follow_up:                  # the best new hits are optimised and get TDDFT, at minutes each
  count: 2                  # raise it, and run again, for more
  max_heavy_atoms: 30
  geometry: xtb             # or dft, at the level below
  functional: b3lyp
  basis: 6-31g

# generator: mine.zip       # from chromo train generator
# discriminator: mine.zip   # from chromo train discriminator
