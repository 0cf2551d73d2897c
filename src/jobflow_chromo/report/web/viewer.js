// A ball-and-stick model as Plotly traces.

const ELEMENT_COLOURS = {
  H: "#e8e8e8", B: "#f2a7a0", C: "#666b70", N: "#3050d8", O: "#e02a20", F: "#7cc850",
  Si: "#c8a878", P: "#f08a20", S: "#e0c020", Cl: "#30b040", Br: "#a03028", I: "#8a30a0",
};
const OTHER_COLOUR = "#c06a3a";
const SIDES = 12;
const STICK_ANGSTROM = 0.11;

const along = (point, direction, length) => point.map((v, k) => v + length * direction[k]);
const unit = (vector) => vector.map((v) => v / Math.hypot(...vector));
const cross = ([a, b, c], [d, e, f]) => [b * f - c * e, c * d - a * f, a * e - b * d];

/** Add the surface that a profile of [height, radius] pairs sweeps around an axis. */
function revolve(mesh, origin, axis, profile, colour, label) {
  const u = unit(cross(axis, Math.abs(axis[0]) < 0.9 ? [1, 0, 0] : [0, 1, 0]));
  const v = cross(axis, u);
  profile.forEach(([height, radius], ring) => {
    const start = mesh.x.length;
    for (let side = 0; side < SIDES; side++) {
      const angle = (2 * Math.PI * side) / SIDES;
      const centre = along(origin, axis, height);
      const point = along(along(centre, u, radius * Math.cos(angle)), v, radius * Math.sin(angle));
      point.forEach((value, k) => mesh["xyz"[k]].push(value));
      mesh.vertexcolor.push(colour);
      mesh.text.push(label);
      if (ring === 0) continue;
      const [here, next] = [start + side, start + ((side + 1) % SIDES)];
      mesh.i.push(here, here);
      mesh.j.push(here - SIDES, next - SIDES);
      mesh.k.push(next - SIDES, next);
    }
  });
}

function ballsAndSticks({ symbols, radii, positions, bonds }) {
  const mesh = { x: [], y: [], z: [], i: [], j: [], k: [], vertexcolor: [], text: [] };
  const look = (atom) => [ELEMENT_COLOURS[symbols[atom]] ?? OTHER_COLOUR, symbols[atom] + (atom + 1)];
  const latitudes = Array.from({ length: 9 }, (_, ring) => (Math.PI * ring) / 8);
  positions.forEach((position, atom) => {
    const radius = 0.12 + 0.33 * radii[atom];
    const profile = latitudes.map((angle) => [-radius * Math.cos(angle), radius * Math.sin(angle)]);
    revolve(mesh, position, [0, 0, 1], profile, ...look(atom));
  });
  for (const [from, to] of bonds.flatMap(([a, b]) => [[a, b], [b, a]])) {
    const bond = along(positions[to], positions[from], -1);
    const profile = [[0, STICK_ANGSTROM], [Math.hypot(...bond) / 2, STICK_ANGSTROM]];
    revolve(mesh, positions[from], unit(bond), profile, ...look(from));
  }
  return mesh;
}

function showModel(element, model) {
  element.hidden = !model;
  if (!model) return;
  const lighting = { ambient: 0.6, diffuse: 0.6, specular: 0.3, vertexnormalsepsilon: 0, facenormalsepsilon: 0 };
  const trace = { type: "mesh3d", hoverinfo: "text", lighting, ...ballsAndSticks(model) };
  // A cube around the centre, so that the whole molecule stays in view as it turns.
  const reach = 0.6 + Math.max(...model.positions.map((position) => Math.hypot(...position)));
  const axis = () => ({ visible: false, showspikes: false, range: [-reach, reach] });
  const camera = { eye: { x: 0, y: 0, z: 1.35 }, up: { x: 0, y: 1, z: 0 } };
  const scene = { xaxis: axis(), yaxis: axis(), zaxis: axis(), aspectmode: "cube", dragmode: "orbit", camera };
  const layout = { scene, margin: { l: 0, r: 0, t: 0, b: 0 } };
  Plotly.react(element, [trace], layout, { displayModeBar: false, responsive: true });
}
