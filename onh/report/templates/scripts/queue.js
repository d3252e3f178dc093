// The pathways as a list to work through, the least certain first.

let queue = [];

function select(id) {
  selected = id;
  byId("queue").selectedIndex = queue.findIndex((pathway) => pathway.id === id);
}

function visitVoxel(voxel) {
  planeView.centreOn(placeOfVoxel(voxel));
  planeView.show(Math.round(voxel[1]));
  planeView.reveal();
}

function visit({ id, points }) {
  select(id);
  visitVoxel(points[points.length >> 1]);
}

/** After undoing or redoing, the next verdict goes to the pathway of that edit. Its id may be another by now. */
function visitEdit({ voxel, id }) {
  if (!planeView) return;
  visitVoxel(voxel);
  const isThere = pathways.get(id)?.points.some((point) => `${point}` === `${voxel}`);
  select(isThere ? id : id === undefined ? null : (pathwayAt(voxel)?.id ?? null));
  planeView.draw();
}

function visitNext() {
  const after = queue.findIndex(({ id }) => id === selected) + 1;
  const next = [...queue.slice(after), ...queue.slice(0, after)].find(({ verdict }) => !verdict);
  if (next) visit(next);
}

/** A pathway that is out of sight is shown, and not judged. */
function decide(verdict) {
  const pathway = pathways.get(selected);
  if (!pathway) return visitNext();
  const voxel = inPlane(pathway.points).find((point) => planeView.shows(placeOfVoxel(point)));
  if (!voxel) return visit(pathway);
  if (pathway.verdict !== "added" || verdict === "rejected") judge(pathway, verdict, voxel);
  visitNext();
}

function showQueue() {
  const list = byId("queue");
  queue = [...pathways.values()].sort((one, other) => (one.confidence ?? 2) - (other.confidence ?? 2));
  list.length = queue.length;
  queue.forEach(({ confidence, points, verdict }, index) => {
    const origin = confidence === undefined ? verdict !== "added" && "not found" : `${Math.round(100 * confidence)}% sure`;
    const text = [origin, counted(points.length, "plane"), verdict].filter(Boolean).join(" · ");
    if (list.options[index].text !== text) list.options[index].text = text;
  });
  select(selected);
  byId("queue-count").textContent = `${queue.filter(({ verdict }) => verdict).length} of ${queue.length} judged`;
}

function startQueue() {
  byId("queue").onchange = ({ target }) => visit(queue[target.selectedIndex]);
  // The second click of a double click would judge the next pathway unseen.
  byId("confirm").onclick = ({ detail }) => detail < 2 && decide("confirmed");
  byId("reject").onclick = ({ detail }) => detail < 2 && decide("rejected");
  byId("next").onclick = visitNext;
  listeners.push(showQueue);
}
