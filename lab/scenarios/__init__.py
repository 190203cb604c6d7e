"""Differential testing: random edits are applied for real, and planlint's forecast is compared."""
