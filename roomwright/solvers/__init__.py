"""The layout solvers, in torch: `fast`, and `paper` as its baseline."""
