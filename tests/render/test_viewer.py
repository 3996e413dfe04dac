"""The viewer in a real browser: as an exported file, and as an MCP App fed by the real server."""

import io
import json
import shutil
from pathlib import Path

import anyio
import numpy as np
import pytest
from mcp import Client
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from roomwright.schemas.scene import Pose
from roomwright.server.app import build_server
from roomwright.tools import call
from tests.render.rooms import bedroom, furnish, solved

pytestmark = pytest.mark.external

MARKUP = '</script><img src=x onerror="document.title=1">'
PATIENCE = 120_000  # milliseconds: the 3D view is drawn in software, perhaps on a busy machine
# A host as the MCP Apps specification has it: a sandboxed frame, and JSON-RPC over postMessage.
HOST = """([page, result, resources]) => {
  const frame = Object.assign(document.createElement("iframe"), {sandbox: "allow-scripts", srcdoc: page});
  Object.assign(frame.style, {width: "600px", height: "460px"});
  const send = (message) => frame.contentWindow.postMessage({jsonrpc: "2.0", ...message}, "*");
  window.heard = [];
  window.onmessage = ({data: {id, method, params}}) => {
    heard.push([method, params]);
    if (method === "ui/initialize") send({id, result: {hostCapabilities: {updateModelContext: {}}, hostContext: {}}});
    if (method === "ui/notifications/initialized") send({method: "ui/notifications/tool-result", params: result});
    if (method === "resources/read") {
      send(params.uri in resources ? {id, result: resources[params.uri]} : {id, error: {code: -1, message: "No"}});
    }
  };
  document.body.append(frame);
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH: see docs/install.md."
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    """A page that must raise no error and ask the network for nothing."""
    page, complaints = browser.new_page(viewport={"width": 640, "height": 480}, offline=True), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: None if request.url.startswith("file:") else complaints.append(request.url))
    yield page
    page.close()
    assert not complaints


def opened(page, workspace, scene):
    page.goto(Path(call(workspace, "export_scene", {"scene": scene, "format": "html"})["path"]).as_uri())
    expect(page.locator("#standing")).to_be_visible()


def pixels_of(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)


def middle_of(mask):
    """The middle of what is found in the 3D view, below the controls and above the notes."""
    rows, columns = np.nonzero(mask[130:-60])
    assert len(rows) > 200
    return float(np.median(columns)), float(np.median(rows)) + 130


def duvet(pixels):
    return middle_of((pixels[..., 2] - pixels[..., 0] > 30) & (pixels[..., 0] < 150))


def with_variants(workspace):
    return solved(workspace, bedroom(workspace), moves=[("infeasible", {"wardrobe": Pose(x=2.8, y=2.2, yaw=90)})])


def test_a_room_can_be_turned_clicked_and_stepped_through(page, workspace):
    opened(page, workspace, with_variants(workspace))
    before = duvet(pixels_of(page))
    page.mouse.move(100, 300)
    page.mouse.down()
    page.mouse.move(300, 320)
    page.mouse.up()
    after = duvet(pixels_of(page))
    assert np.hypot(*np.subtract(after, before)) > 20
    expect(page.locator("#card")).to_be_hidden()
    page.mouse.click(*after)
    expect(page.locator("#name")).to_have_text("bed")
    assert "Width\n1.5 m\nDepth\n2.05 m" in page.inner_text("#measurements")
    page.mouse.click(5, 400)
    expect(page.locator("#card")).to_be_hidden()

    expect(page.locator("#standing")).to_have_text("SOLVED")
    page.get_by_label("Next variant").click()
    expect(page.locator("#standing")).to_contain_text("FAILING")
    pixels = pixels_of(page)
    middle_of(pixels[..., 0] > 1.8 * pixels[..., 1])
    page.get_by_role("button", name="Plan").click()
    box = page.locator('[data-object="wardrobe"]').first.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("#measurements")).to_contain_text("x 2.8 m, y 2.2 m")
    page.mouse.wheel(0, -300)
    page.wait_for_function(
        "(was) => document.querySelector('.chosen').getBoundingClientRect().width > 1.3 * was", arg=box["width"]
    )
    page.get_by_label("Next variant").click()
    expect(page.locator("#measurements")).to_contain_text("x 4.1 m, y 2.2 m")


def test_a_label_stays_text_and_the_plan_works_without_webgl(page, workspace):
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    opened(page, workspace, furnish(workspace, "room", {"size": [3, 3]}, [("a", "table", 1, 1, 0, {"label": MARKUP})]))
    expect(page.locator("#plan > svg")).to_be_visible()
    page.select_option("#objects", "a")
    expect(page.locator("#name")).to_have_text(MARKUP)
    assert page.title() == "room"
    assert page.locator("img").count() == 1


def served(workspace, arguments, resource=None, meanwhile=lambda: None):
    """The app's page, a result cut down to its content as Claude Desktop cuts it, and a scene's resource."""

    def wire(model):
        return json.loads(model.model_dump_json(by_alias=True, exclude_none=True))

    async def ask():
        async with Client(build_server(workspace)) as client:
            tool = next(tool for tool in (await client.list_tools()).tools if tool.name == "render_scene")
            app = (await client.read_resource(tool.meta["ui"]["resourceUri"])).contents[0]
            assert app.mime_type == "text/html;profile=mcp-app"
            result = await client.call_tool("render_scene", arguments)
            meanwhile()
            uris = [f"roomwright://viewer/{resource}"] if resource else []
            stripped = {key: value for key, value in wire(result).items() if key in ("content", "isError")}
            return [app.text, stripped, {uri: wire(await client.read_resource(uri)) for uri in uris}]

    # Playwright keeps an event loop on this thread.
    with anyio.from_thread.start_blocking_portal() as portal:
        return portal.call(ask)


def test_the_app_shows_the_scene_as_it_was_at_the_call(page, workspace):
    def edit():
        call(workspace, "edit_scene", {"scene": "bedroom", "remove": ["wardrobe"]})

    revision = workspace.store.load(with_variants(workspace)).number
    page.evaluate(HOST, served(workspace, {"scene": "bedroom", "variant": 2}, f"bedroom/{revision}/2", edit))
    app = page.frame_locator("iframe")
    expect(app.locator("#variant")).to_have_text("Variant 2")
    expect(app.locator("#picture")).to_be_visible()
    app.locator("#objects").select_option("wardrobe")
    expect(app.locator("#room")).to_be_visible()
    expect(app.locator("#measurements")).to_contain_text("x 2.8 m")
    page.wait_for_function("() => heard.some(([method]) => method === 'ui/update-model-context')")
    assert "Variant 2, with wardrobe selected" in page.evaluate("heard.at(-1)[1].content[0].text")


def test_the_app_keeps_the_picture_when_the_host_reads_no_resources(page, workspace):
    page.evaluate(HOST, served(workspace, {"scene": bedroom(workspace)}))
    expect(page.frame_locator("iframe").locator("#hint")).to_contain_text("did not hand over")
    expect(page.frame_locator("iframe").locator("#picture")).to_be_visible()


def test_the_app_takes_a_picture_in_the_claude_apis_form(page, workspace):
    html, result, resources = served(workspace, {"scene": bedroom(workspace)})
    source = {"type": "base64", "media_type": "image/png", "data": result["content"][0]["data"]}
    result["content"][0] = {"type": "image", "source": source}
    page.evaluate(HOST, [html, result, resources])
    expect(page.frame_locator("iframe").locator("#picture")).to_have_attribute(
        "src", f"data:image/png;base64,{source['data']}"
    )


def test_the_app_shows_a_refusal(page, workspace):
    page.evaluate(HOST, served(workspace, {"scene": bedroom(workspace), "focus": "bde"}))
    expect(page.frame_locator("iframe").locator("#hint")).to_contain_text("Nearest: bed")
