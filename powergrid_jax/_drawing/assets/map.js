// A window on the map, which pans and zooms. At a zoom of 1 its smallest text is 11 px.

const CLOSEST = 2.5;
const FAR = 0.55; // below this no text can be read, and no city be hit for sure
const DRAG_PIXELS = 5;

function mapWindow(svg, { width, height }) {
  const view = make("div", { id: "map-window" }, svg);
  const buttons = make("div", { id: "zoom" });
  const element = make("div", { id: "map" }, view, buttons);
  const whole = () => Math.min(view.offsetWidth / width, view.offsetHeight / height) * 0.99;
  let zoom = 1;

  const middle = (box) => ({ clientX: box.left + box.width / 2, clientY: box.top + box.height / 2 });

  /** What lies under the point stays there. */
  function zoomTo(wanted, { clientX, clientY } = middle(view.getBoundingClientRect())) {
    const before = svg.getBoundingClientRect();
    const [across, down] = [(clientX - before.left) / before.width, (clientY - before.top) / before.height];
    zoom = Math.min(CLOSEST, Math.max(wanted, Math.min(whole(), 1)));
    svg.setAttribute("width", width * zoom);
    svg.setAttribute("height", height * zoom);
    element.classList.toggle("far", zoom < FAR);
    const after = svg.getBoundingClientRect();
    view.scrollBy(after.left + across * after.width - clientX, after.top + down * after.height - clientY);
  }

  function centreOn(box) {
    const [wanted, own] = [middle(box), middle(view.getBoundingClientRect())];
    view.scrollBy(wanted.clientX - own.clientX, wanted.clientY - own.clientY);
  }

  /** The box around the cities in play, or before there are any the whole map's. */
  function inPlay() {
    const cities = [...svg.querySelectorAll("[data-in-play]")];
    const boxes = (cities.length ? cities : [svg]).map((city) => city.getBoundingClientRect());
    const [left, top] = ["left", "top"].map((side) => Math.min(...boxes.map((box) => box[side])));
    const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...boxes.map((box) => box[side])));
    return new DOMRect(left, top, right - left, bottom - top);
  }

  function showAll() {
    const box = inPlay();
    zoomTo(0.96 * zoom * Math.min(view.clientWidth / box.width, view.clientHeight / box.height));
    centreOn(inPlay());
  }

  /** Pans only if the piece is out of sight. */
  function reveal(piece) {
    const [box, own] = [piece.getBoundingClientRect(), view.getBoundingClientRect()];
    if (box.left < own.left || box.right > own.right || box.top < own.top || box.bottom > own.bottom) centreOn(box);
  }

  buttons.append(
    make("button", { ariaLabel: "Zoom in", onclick: () => zoomTo(zoom * 1.3) }, "+"),
    make("button", { ariaLabel: "Zoom out", onclick: () => zoomTo(zoom / 1.3) }, "−"),
    make("button", { title: "All cities in play, or back to a size to read", onclick: () => (zoom < 1 ? zoomTo(1) : showAll()) }, "All"),
  );

  // A finger pans by scrolling, and a mouse by dragging.
  let grip = null;
  view.onpointerdown = (event) => {
    const drags = event.pointerType === "mouse" && svg.contains(event.target);
    grip = drags ? { x: event.x, y: event.y, left: view.scrollLeft, top: view.scrollTop } : null;
  };
  view.onpointermove = (event) => {
    if (!grip || event.buttons !== 1) return;
    grip.dragged ||= Math.hypot(event.x - grip.x, event.y - grip.y) > DRAG_PIXELS;
    if (!grip.dragged) return;
    view.setPointerCapture(event.pointerId);
    view.scrollTo(grip.left + grip.x - event.x, grip.top + grip.y - event.y);
  };
  view.onclick = (event) => {
    if (grip?.dragged || zoom < FAR) event.stopPropagation();
    if (!grip?.dragged && zoom < FAR) zoomTo(1, event);
  };

  // A pinch on a touchpad arrives as a wheel with Ctrl.
  view.onwheel = (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomTo(zoom * Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100), event);
  };
  let zoomBySpread = null;
  function pinch(event) {
    if (event.touches.length !== 2) return;
    if (event.cancelable) event.preventDefault();
    const [a, b] = event.touches;
    const spread = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
    if (event.type === "touchstart" || !zoomBySpread) zoomBySpread = zoom / spread;
    zoomTo(zoomBySpread * spread, { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });
  }
  for (const type of ["touchstart", "touchmove"]) view.addEventListener(type, pinch, { passive: false });

  /** Once it is on the page and drawn. */
  function open() {
    zoomTo(Math.max(1, whole()));
    centreOn(inPlay());
  }
  return { element, open, reveal };
}

