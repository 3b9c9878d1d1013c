"""The thermal models: they estimate a spot weld's nugget from a cooling video."""
