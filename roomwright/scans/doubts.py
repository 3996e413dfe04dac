"""Says when a reconstruction is probably wrong, and why. Nearness to the points does not show that it is right."""

from dataclasses import dataclass

from roomwright.scans.config import DOUBTS


@dataclass(frozen=True)
class Quality:
    """`fit` is the mean distance in metres from the scan's points to its mesh. The other numbers are shares.

    Of the surface: `observed` by this scan, `borrowed` from a copy or a mirror image, `generated`, and `uncertain`,
    where the samples disagreed. Of the scan's points: `dropped` as clutter, and `unexplained`, kept but off the mesh,
    and `unfamiliar`, off the shape that the model generated. `base_drawn` says that the base is the catalogue's.
    `stood` says whether the generated shape stood before its feet were carried down to the floor or `legs_added`.
    """

    fit: float
    observed: float
    borrowed: float
    generated: float
    uncertain: float
    dropped: float
    unexplained: float
    unfamiliar: float
    base_drawn: bool
    stood: bool
    legs_added: bool

    @property
    def doubts(self) -> list[str]:
        reasons = [
            (self.generated > DOUBTS.generated_share, f"{self.generated:.0%} of it was never seen; scan more"),
            (self.uncertain > DOUBTS.uncertain_share, f"samples disagree on {self.uncertain:.0%} of it"),
            (self.dropped > DOUBTS.dropped_share, f"{self.dropped:.0%} of the points were dropped as clutter"),
            (self.unexplained > DOUBTS.unexplained_share, f"{self.unexplained:.0%} of the points are off the mesh"),
            (self.unfamiliar > DOUBTS.unfamiliar_share, "it is unlike the furniture that the model knows"),
            (self.base_drawn, "too little of its base was seen, so that is from the catalogue"),
            (self.legs_added, "it would not stand, so plain legs were added"),
        ]
        return [reason for holds, reason in reasons if holds]
