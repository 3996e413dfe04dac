"""Each agent's figures over its cases."""

from collections.abc import Iterable, Sequence
from statistics import mean
from typing import NamedTuple

from roomwright.evals.elo import Standings, standings
from roomwright.evals.judge import CRITERIA
from roomwright.evals.storage import Line


class Column(NamedTuple):
    title: str
    digits: int = 1


PERCENTS = {
    "collision_percent": Column("%CR"),
    "outside_percent": Column("%OR"),
    "placed_percent": Column("Placed %"),
    "doors_clear_percent": Column("Doors clear %"),
    "reachable_percent": Column("Reachable %"),
    "expectations_percent": Column("Expectations %"),
}
COSTS = {"calls": Column("Calls"), "tokens": Column("Tokens", 0), "seconds": Column("Seconds")}
JUDGED = dict(zip(CRITERIA, map(Column, ("Realism", "Functionality", "Instruction")), strict=True))
COLUMNS = {
    "cases": Column("Cases", 0),
    "failed": Column("Failed", 0),
    **PERCENTS,
    **COSTS,
    **JUDGED,
    "elo": Column("Elo", 0),
}


def average(values: Iterable[float | None]) -> float | None:
    """Of the cases where the measure means something."""
    known = [value for value in values if value is not None]
    return round(mean(known), 2) if known else None


def standings_of(judgements: Sequence[Line]) -> Standings | None:
    games = [(line["winner"], line["loser"]) for line in judgements if "winner" in line]
    return standings(games) if games else None


def _error_by_hop(lines: Sequence[Line]) -> dict[str, Line]:
    tallies: dict[str, list[list[int]]] = {}
    for hop, tally in (entry for line in lines for entry in line["errors_by_hop"].items()):
        tallies.setdefault(hop, []).append(tally)
    totals = {hop: [sum(column) for column in zip(*tallies[hop], strict=True)] for hop in sorted(tallies)}
    return {
        hop: {"percent": round(100 * wrong / checks, 2), "checks": checks} for hop, (wrong, checks) in totals.items()
    }


def summarised(results: Sequence[Line], judgements: Sequence[Line] = ()) -> dict[str, Line]:
    """Means over tasks. Hop errors are pooled over every object checked."""
    summary: dict[str, Line] = {}
    for agent in sorted({line["agent"] for line in results}):
        lines = [line for line in results if line["agent"] == agent]
        scores = [line["scores"] for line in judgements if "scores" in line and line["agents"] == [agent]]
        summary[agent] = {
            "cases": len(lines),
            "failed": sum(bool(line["error"]) for line in lines),
            **{name: average(line.get(name) for line in lines) for name in (*PERCENTS, "calls", "seconds")},
            "tokens": average(sum(line["tokens"].values()) for line in lines if line.get("tokens")),
            "error_by_hop": _error_by_hop(lines),
            **{name: average(score[name] for score in scores) for name in CRITERIA},
        }
    if table := standings_of(judgements):
        for agent, (elo, low, high) in zip(table.names, table.ratings, strict=True):
            summary[agent] |= {"elo": round(elo), "elo_interval": [round(low), round(high)]}
    return summary


def written(value: float | None, column: Column) -> str:
    return "-" if value is None else f"{value:,.{column.digits}f}"


def table_of(summary: dict[str, Line]) -> list[list[str]]:
    """A heading and a row for each agent, without the columns that no agent has."""
    columns = {name: c for name, c in COLUMNS.items() if any(row.get(name) is not None for row in summary.values())}
    rows = [[agent, *(written(row.get(name), c) for name, c in columns.items())] for agent, row in summary.items()]
    return [["Agent", *(column.title for column in columns.values())], *rows]


def as_text(summary: dict[str, Line]) -> str:
    """The table with a column for each agent, which fits a terminal."""
    agents = table_of(summary)
    hops = sorted({hop for row in summary.values() for hop in row["error_by_hop"]})
    agents[0] += [f"Error % at hop {hop}" for hop in hops]
    for cells, row in zip(agents[1:], summary.values(), strict=True):
        cells += [written(row["error_by_hop"].get(hop, {}).get("percent"), Column("")) for hop in hops]
    titles, *columns = ([(cell, max(map(len, cells))) for cell in cells] for cells in agents)
    rows = zip(titles, *columns, strict=True)
    return "\n".join("  ".join([str.ljust(*title), *(str.rjust(*cell) for cell in cells)]) for title, *cells in rows)
