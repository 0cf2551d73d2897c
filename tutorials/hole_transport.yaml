# A hole-transport campaign at the xTB level, on the small molecules of the built-in library:
#   chromo run tutorials/hole_transport.yaml --dir holes
#   chromo report holes
preset: hole-transport
level: xtb
space:
  max_heavy_atoms: 24
initial: 10
batch: 6
generations: 2
