"""Ligands, complexes, 3D builders, descriptors and geometry checks."""
