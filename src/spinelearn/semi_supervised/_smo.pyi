from spinelearn._utils.arrays import Floats

def optimise(
    gram: Floats, low: Floats, high: Floats, coefficient: Floats, residual: Floats, tolerance: float
) -> float: ...
