"""The report's plots, as inline SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape

from roomwright.evals.elo import Standings

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31")  # Okabe and Ito's
WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 420, 220, 36, 16, 26


def colour_of(agent: str, agents: Sequence[str]) -> str:
    return COLOURS[agents.index(agent) % len(COLOURS)]


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def _figure(title: str, height: float, parts: list[str]) -> str:
    svg = f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
    return f"<figure><figcaption>{escape(title)}</figcaption>{svg}</figure>"


def bars(
    title: str, groups: Sequence[str], series: Mapping[str, Sequence[float | None]], top: float | None = None
) -> str:
    """A cluster of bars for each group, one bar for each series. Without `top`, the axis fits the values."""
    top = top or 10 * max(math.ceil(max((v or 0 for values in series.values() for v in values), default=0) / 10), 1)
    floor, pitch, parts = HEIGHT - BOTTOM, (WIDTH - LEFT) / max(len(groups), 1), []
    width = min(0.8 * pitch / max(len(series), 1), 44)
    for share in (0, 0.5, 1):
        y = floor - share * (floor - TOP)
        parts += [f'<path class="grid" d="M{LEFT} {y}H{WIDTH}"/>', _text(LEFT - 6, y + 4, f"{share * top:g}", "end")]
    for place, group in enumerate(groups):
        parts.append(_text(middle := LEFT + pitch * (place + 0.5), HEIGHT - 8, group))
        for number, (name, values) in enumerate(series.items()):
            if (value := values[place]) is None:
                continue
            x, height = middle + width * (number - len(series) / 2), max(value / top * (floor - TOP), 1)
            box = f'x="{x:.1f}" y="{floor - height:.1f}" width="{width - 2:.1f}" height="{height:.1f}"'
            hint = f"<title>{escape(name)}: {value:g}</title>"
            parts.append(f'<rect {box} fill="{colour_of(name, list(series))}">{hint}</rect>')
            parts += [_text(x + width / 2 - 1, floor - height - 3, f"{round(value, 1):g}")] * (width > 24)
    return _figure(title, HEIGHT, parts)


def intervals(table: Standings, agents: Sequence[str]) -> str:
    """Each agent's rating as a dot on its interval, the best first."""
    low, high = min(rating.low for rating in table.ratings), max(rating.high for rating in table.ratings)
    parts = []
    for row, (rating, name) in enumerate(sorted(zip(table.ratings, table.names, strict=True), reverse=True)):
        middle, start, end = (10 + (WIDTH - 20) * (value - low) / (high - low) for value in rating)
        y, colour = 28 + 38 * row, colour_of(name, agents)
        parts += [
            _text(0, y - 12, f"{name}: {rating.elo:.0f} ({rating.low:.0f} to {rating.high:.0f})", "start"),
            f'<path d="M{start:.1f} {y}H{end:.1f}" stroke="{colour}" stroke-width="2"/>',
            f'<circle cx="{middle:.1f}" cy="{y}" r="5" fill="{colour}"/>',
        ]
    return _figure("Elo, with 95% intervals", 38 * len(table.names) + 4, parts)
