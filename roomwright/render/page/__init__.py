"""The viewer: one page that needs no network."""

from importlib.resources import files

SCRIPTS = ("data.js", "gestures.js", "shaders.js", "room.js", "plan.js", "host.js", "main.js")


def _text(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def page(data: str = "") -> str:
    """`data` is a packed scene. Without one the page is an MCP App, and asks its host."""
    html = _text("page.html").replace("/* style */", _text("page.css"))
    return html.replace("/* script */", "\n".join(map(_text, SCRIPTS))).replace("<!-- data -->", data)
