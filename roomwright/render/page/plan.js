// The plan, to slide, zoom and click.

class PlanView {
  constructor(element, onChoose) {
    Object.assign(this, { element, onChoose });
    listen(element, this);
  }

  show(markup) {
    this.svg = new DOMParser().parseFromString(markup, "image/svg+xml").documentElement;
    this.svg.querySelector("title").remove();
    this.element.replaceChildren(this.svg);
    this.whole = this.svg.getAttribute("viewBox");
    this.wholeWidth = this.svg.viewBox.baseVal.width;
  }

  choose(id) {
    for (const path of this.svg.querySelectorAll("[data-object]")) path.classList.toggle("chosen", path.dataset.object === id);
  }

  reset() {
    this.svg.setAttribute("viewBox", this.whole);
  }

  drag(dx, dy) {
    const [box, scale] = [this.svg.viewBox.baseVal, this.svg.getScreenCTM().a];
    box.x -= dx / scale;
    box.y -= dy / scale;
  }

  zoom(factor, x, y) {
    const box = this.svg.viewBox.baseVal;
    const fixed = new DOMPoint(x, y).matrixTransform(this.svg.getScreenCTM().inverse());
    const share = clamp(box.width / factor, this.wholeWidth / 30, this.wholeWidth * 1.5) / box.width;
    box.x = fixed.x + (box.x - fixed.x) * share;
    box.y = fixed.y + (box.y - fixed.y) * share;
    box.width *= share;
    box.height *= share;
  }

  click(x, y) {
    this.onChoose(document.elementFromPoint(x, y)?.dataset.object ?? null);
  }
}
