// The page's controls. A caller's words only ever reach the document as textContent.

const HINTS = {
  room: "Drag to turn, shift-drag to slide, scroll or pinch to zoom. Click an object for its measurements.",
  plan: "Drag to slide, scroll or pinch to zoom. Click an object for its measurements.",
  picture: "The picture that the model was given.",
};
// How the server ends a caption: the scene with its revision and variant, then the view to open with.
const CAPTION_TAG = / \[viewer ([\w/-]+) (room|picture)\]$/;

const byId = (id) => document.getElementById(id);
const made = (tag, textContent, colour = "") => Object.assign(document.createElement(tag), { textContent, style: `color:${colour}` });
const say = (text) => (byId("hint").textContent = text);
const state = { scene: null, views: {}, view: null, layout: 0, chosen: null, host: null };

function showView(name) {
  state.view = name;
  for (const other of Object.keys(HINTS)) {
    byId(other).hidden = other !== name;
    byId(`show-${other}`).setAttribute("aria-pressed", other === name);
  }
  byId("faults").hidden = name !== "room";
  byId("reset").hidden = name === "picture";
  byId("card").hidden = name === "picture" || !state.chosen;
  say(HINTS[name]);
}

function choose(id) {
  const object = state.scene.layouts[state.layout].objects.find((candidate) => candidate.id === id);
  state.chosen = object?.id ?? null;
  byId("objects").value = state.chosen ?? "";
  byId("card").hidden = !object;
  byId("name").textContent = object?.name ?? "";
  const rows = (object?.measurements ?? []).flatMap(([what, value]) => [made("dt", what), made("dd", value)]);
  byId("measurements").replaceChildren(...rows);
  for (const view of Object.values(state.views)) view.choose(state.chosen);
}

function showLayout(number) {
  const { layouts } = state.scene;
  state.layout = (number + layouts.length) % layouts.length;
  const { name, standing, particulars, faults, objects, plan } = layouts[state.layout];
  byId("variant").textContent = name;
  byId("particulars").textContent = particulars;
  Object.assign(byId("standing"), { textContent: standing[0], style: `color:${standing[1]}`, hidden: false });
  byId("faults").replaceChildren(...faults.map((fault) => made("li", ...fault)));
  byId("objects").replaceChildren(new Option("Find an object", ""), ...objects.map((o) => new Option(o.name, o.id)));
  state.views.plan.show(plan);
  state.views.room?.show(objects);
  choose(state.chosen);
}

// Does what the user asked, in a view where it can be seen, and tells the host.
function act(change) {
  if (state.view === "picture") showView(state.views.room ? "room" : "plan");
  change();
  const chosen = state.chosen ? `, with ${state.chosen} selected` : "";
  state.host?.tell(`The user is viewing ${state.scene.title}: ${state.scene.layouts[state.layout].name}${chosen}.`);
}

async function load(packed, first) {
  const scene = (state.scene = await unpack(packed));
  const onChoose = (id) => act(() => choose(id));
  const gl = byId("room").getContext("webgl2", { alpha: false });
  state.views = { plan: new PlanView(byId("plan"), onChoose) };
  if (gl) state.views.room = new RoomView(byId("room"), gl, scene, onChoose);
  document.title = byId("title").textContent = scene.title;
  for (const name of Object.keys(state.views)) byId(`show-${name}`).hidden = false;
  byId("objects").hidden = false;
  byId("variants").hidden = scene.layouts.length < 2;
  showLayout(scene.present);
  showView(first ?? (gl ? "room" : "plan"));
  if (!gl) say("This browser has no WebGL 2, so there is no 3D view.");
}

// The picture shows at once. The scene is a resource, so that it is not part of what the model reads.
async function showResult({ content }) {
  const [image, caption] = ["image", "text"].map((type) => content.find((block) => block.type === type));
  if (!image) return say(caption?.text ?? "Nothing was drawn.");
  if (state.view) return;
  // Some hosts pass the image on in the Claude API's form, perhaps recompressed.
  const [type, data] = [image.mimeType ?? image.source.media_type, image.data ?? image.source.data];
  Object.assign(byId("picture"), { src: `data:${type};base64,${data}`, alt: caption.text.replace(CAPTION_TAG, "") });
  byId("show-picture").hidden = false;
  showView("picture");
  try {
    const [, scene, first] = caption.text.match(CAPTION_TAG);
    const { contents } = await state.host.request("resources/read", { uri: `roomwright://viewer/${scene}` });
    await load(contents[0].text, first);
  } catch (error) {
    say(`The host did not hand over the scene (${error.message}). Export it as html to turn it in 3D.`);
  }
}

for (const name of Object.keys(HINTS)) byId(`show-${name}`).onclick = () => showView(name);
byId("previous").onclick = () => act(() => showLayout(state.layout - 1));
byId("next").onclick = () => act(() => showLayout(state.layout + 1));
byId("objects").onchange = (event) => act(() => choose(event.target.value));
byId("reset").onclick = () => state.views[state.view].reset();

try {
  if (byId("data").textContent) await load(byId("data").textContent);
  else await (state.host = new Host(showResult, () => say("The call was cancelled."))).connect();
} catch (error) {
  say(`The viewer could not start: ${error.message}`);
}
