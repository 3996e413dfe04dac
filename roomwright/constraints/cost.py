"""What it costs for a constraint to fail, as a share of its weight. The search and the validation both rank by this."""

from roomwright.geometry.boxes import Array

SETTLED = 2e-3  # metres; an error this small is left for the last, rigid steps to remove


def severity(error: Array, softness: Array) -> Array:
    """e / (e + softness), for the error e beyond `SETTLED`: 0 when met, a half at `softness` metres, and 1 far off."""
    beyond = (error - SETTLED).clip(min=0)
    return beyond / (beyond + softness)


def regret(error: Array, softness: float = SETTLED) -> Array:
    """Most of the cost is for giving at all, so that few give. Yet a far miss is worse than two near ones."""
    return 0.65 * severity(error, softness) + 0.2 * severity(error, 0.3) + 0.3 * (error - SETTLED).clip(0, 4)
