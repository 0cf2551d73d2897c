"""Models of the absorption maximum of a dye in a solvent."""
