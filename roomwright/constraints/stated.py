"""The constraints that relations stand for, with the numbers that several of them share."""

from collections import Counter
from collections.abc import Sequence

from roomwright.constraints.constraint import EXACT, MUST, WEIGHTS, Constraint, Residual
from roomwright.constraints.entities import ROOM, Entities
from roomwright.constraints.measures import Measure
from roomwright.constraints.relations.base import Relation


def stated_constraints(relations: Sequence[Relation], entities: Entities) -> list[Constraint]:
    """Each with its relation and that relation's weight, apart from the priors that come with them."""
    return [
        constraint._replace(weight=WEIGHTS[relation.priority], relation=relation)
        if constraint.origin == "relation"
        else constraint
        for relation in relations
        for constraint in relation.constraints(entities)
    ]


def with_shared_numbers(constraints: Sequence[Constraint]) -> list[Constraint]:
    """The constraints once each number that is used twice has become an unknown.

    The unknown is the x of a frame of its own, so that the solver moves it like anything else. Each use is tied to it
    firmly, and it is held to the stated value with the weight of all its uses: it gives for all of them or for none.
    """
    relations = {id(c.relation): c.relation for c in constraints if c.relation}.values()
    uses = Counter((relation.share or "").lower() for relation in relations for _ in relation.sources)
    result, place = list[Constraint](), dict[str, int]()
    for constraint in constraints:
        name = (constraint.relation.share or "").lower() if constraint.relation else ""
        if not name or uses[name] < 2:
            result.append(constraint)
            continue
        constraint, frame = constraint._replace(name=name), f"#={name}"
        options = [
            [t._replace(bounds=EXACT, minus=frame) if isinstance(t, Residual) and t.is_number else t for t in option]
            for option in constraint.options
        ]
        if numbered := [term for term in constraint.options[0] if isinstance(term, Residual) and term.is_number]:
            if name not in place:
                value = numbered[0]._replace(measure=Measure.OFFSET, source=frame, target=ROOM, axis=1, own=0, other=0)
                place[name] = len(result)
                result.append(constraint._replace(source=frame, options=[[value]], origin="share", weight=0))
            result[place[name]] = result[place[name]]._replace(weight=result[place[name]].weight + constraint.weight)
        if numbered and len(options) == 1:
            ties = [term for term in options[0] if isinstance(term, Residual) and term.is_number]
            result.append(constraint._replace(options=[ties], origin="tie", weight=MUST))
            options = [[term for term in options[0] if term not in ties]]
        result.append(constraint._replace(options=options))
    return result
