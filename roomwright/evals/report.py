"""One HTML page with a run's figures, plots and pictures. It has no script and loads nothing."""

import base64
from collections.abc import Iterator, Sequence
from html import escape

from roomwright.evals import plots
from roomwright.evals.expectations import LAST_HOP
from roomwright.evals.pictures import VIEWS
from roomwright.evals.runs import Run
from roomwright.evals.storage import Line
from roomwright.evals.summary import JUDGED, PERCENTS, average, standings_of, table_of, written

STYLE = """
body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:1320px;margin:2em auto;padding:0 1em}
h2{margin-top:2em}h3{margin:2em 0 .3em}h4{margin:0}p{max-width:62em}.note{color:#666}.bad{color:#b3261e}
.wide{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}
td,th{padding:.3em .6em;white-space:nowrap;text-align:right;border-bottom:1px solid #ddd}
td:first-child,th:first-child{text-align:left}
.cards{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,var(--least,400px)),1fr));gap:1.5em}
.cases{--least:600px}article{border:1px solid #ddd;border-radius:6px;padding:.8em;overflow-wrap:anywhere}
article img{width:50%;vertical-align:top}article p,article ul{margin:.3em 0;font-size:14px}
figure{margin:0}figcaption{font-weight:600}svg{font-size:11px;fill:#444}.grid{stroke:#ddd}
.key{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 1em}.key:first-child{margin-left:0}
"""
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
MEANINGS = (
    "Means over tasks. %CR and %OR are the shares of placed objects that overlap or leave the room, so lower is "
    "better. A hop is one change of frame between an object and the room in the instruction."
)


def _table(rows: Sequence[Sequence[object]]) -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    lines = ("".join(f"<{t}>{escape(str(cell))}</{t}>" for cell in row) for t, row in zip(tags, rows, strict=True))
    return f'<div class="wide"><table><tr>{"</tr><tr>".join(lines)}</tr></table></div>'


def _mean_by(results: Sequence[Line], agent: str, field: str, group: str) -> float | None:
    return average(line["expectations_percent"] for line in results if (line["agent"], line[field]) == (agent, group))


def _plots(results: Sequence[Line], summary: dict[str, Line]) -> Iterator[str]:
    def of(names: Sequence[str]) -> dict[str, list[float | None]]:
        return {agent: [row[name] for name in names] for agent, row in summary.items()}

    hops = [str(hop) for hop in range(1, LAST_HOP + 1)]
    errors = {a: [row["error_by_hop"].get(hop, {}).get("percent") for hop in hops] for a, row in summary.items()}
    yield plots.bars("Placement error by hop count, %", [*hops[:-1], f"{LAST_HOP}+"], errors)
    if levels := [level for level in ("easy", "medium", "hard") if any(r["difficulty"] == level for r in results)]:
        met = {agent: [_mean_by(results, agent, "difficulty", level) for level in levels] for agent in summary}
        yield plots.bars("Expectations met by difficulty, %", levels, met, 100)
    yield plots.bars("Objects at fault, %", ["overlapping", "outside"], of(["collision_percent", "outside_percent"]))
    if any(row["realism"] for row in summary.values()):
        yield plots.bars("The judge's scores", [column.title for column in JUDGED.values()], of(list(JUDGED)), 10)


def _judging(judgements: Sequence[Line], agents: list[str]) -> Iterator[str]:
    if not judgements:
        yield '<p class="note">No LLM judged this run. --judge adds its scores, votes and Elo ratings.</p>'
        return
    tokens, errors = sum(sum(j["tokens"].values()) for j in judgements), [j["error"] for j in judgements if j["error"]]
    yield f'<h2>The judge</h2><p class="note">{escape(judgements[0]["judge"])}, {tokens:,} tokens.</p>'
    if errors:
        yield f'<p class="bad">{len(errors)} of {len(judgements)} judgements failed: {escape(errors[0])}</p>'
    if table := standings_of(judgements):
        games = table.wins + table.wins.T
        rows = [
            [name, *(f"{won}/{played}" if played else "-" for won, played in zip(table.wins[n], games[n], strict=True))]
            for n, name in enumerate(table.names)
        ]
        yield f'<div class="cards">{plots.intervals(table, agents)}'
        yield _table([["Tasks won against", *table.names], *rows]) + "</div>"
        if table.tempered:
            yield '<p class="note">One side never lost to the rest, so every pair was given one drawn game.</p>'


def _case(run: Run, line: Line, judgements: Sequence[Line]) -> Iterator[str]:
    yield f"<article><h4>{escape(line['agent'])}</h4>"
    figures = [f"{column.title} {written(line[name], column)}" for name, column in PERCENTS.items()]
    figures += [f"{line['calls']} calls", f"{line['seconds']:g} s"] if "calls" in line else []
    yield f'<p class="note">{escape(" · ".join(figures))}</p>'
    if line["error"]:
        yield f'<p class="bad">Failed: {escape(line["error"])}</p>'
    for view in VIEWS if "layout" in line else ():
        if (path := run.file(line["agent"], line["task"], f".{view}.webp")).exists():
            yield f'<img alt="{view} view" src="data:image/webp;base64,{base64.b64encode(path.read_bytes()).decode()}">'
    if missed := line["missed"]:
        items = "".join(f"<li>{escape(text)}</li>" for text in missed)
        yield f'<details><summary class="bad">Expectations missed: {len(missed)}</summary><ul>{items}</ul></details>'
    own = (j for j in judgements if (j["task"], j["agents"]) == (line["task"], [line["agent"]]))
    if found := next((j for j in own if "scores" in j), None):
        for name, column in JUDGED.items():
            reason = escape(found["answers"][0][name]["reason"])
            yield f"<p><b>{column.title} {found['scores'][name]:g}.</b> {reason}</p>"
    yield "</article>"


def report(run: Run, results: Sequence[Line], judgements: Sequence[Line], summary: dict[str, Line]) -> str:
    agents, room_types = list(summary), sorted({line["room_type"] for line in results})
    keys = "".join(f'<i class="key" style="background:{plots.colour_of(a, agents)}"></i>{escape(a)}' for a in agents)
    column = PERCENTS["expectations_percent"]
    by_type = [[a, *(written(_mean_by(results, a, "room_type", t), column) for t in room_types)] for a in agents]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"<title>Roomwright evaluation</title><style>{STYLE}</style><h1>Roomwright evaluation</h1>",
        f'{_table(table_of(summary))}<p class="note">{MEANINGS}</p><p>{keys}</p>',
        f'<div class="cards">{"".join(_plots(results, summary))}</div>',
        f"<h2>Expectations met by room type, %</h2>{_table([['Agent', *room_types], *by_type])}",
        *_judging(judgements, agents),
        "<h2>Tasks</h2>",
    ]
    for task in run.tasks:
        parts.append(
            f'<h3 id="{task.id}">{task.id}</h3><p>{escape(task.file.instruction)}</p><div class="cards cases">'
        )
        parts += [part for line in results if line["task"] == task.id for part in _case(run, line, judgements)]
        parts.append("</div>")
    return "".join([*parts, "</html>"])
