// Draws entries and their links, causes before their effects.

import { t } from "./dom.js";
import { isShared } from "./household.js";
import cytoscape from "./vendor/cytoscape.js";
import dagre from "./vendor/cytoscape-dagre.js";

cytoscape.use(dagre);

const LONGEST_LABEL = 80;
const SMALLEST_LEGIBLE = 0.7;
const CAUSE_IS_TARGET = ["informed_by", "supersedes"];
const BORDERS = { decision: "accent", error: "bad", attempt: "wait", learning: "good" };

// A canvas cannot read the style sheet's variables.
function colour(container, name) {
  container.style.color = `var(--${name})`;
  return getComputedStyle(container).color;
}

function style(container) {
  const of = (name) => colour(container, name);
  return [
    { selector: "node", style: {
      shape: "round-rectangle", width: 170, height: (node) => 34 + 15 * Math.ceil(node.data("label").length / 27),
      label: "data(label)", "text-wrap": "wrap", "text-max-width": 156, "text-valign": "center",
      "font-size": 12, "font-family": "system-ui, sans-serif", "line-height": 1.2, color: of("ink"),
      "background-color": of("card"), "border-width": 1.5, "border-color": of("faint"),
    } },
    ...Object.entries(BORDERS).map(([kind, name]) => ({ selector: `node.${kind}`, style: { "border-color": of(name) } })),
    { selector: "node.past", style: { "border-style": "dashed", "border-color": of("faint"), color: of("faint") } },
    { selector: "node.shared", style: { "background-color": of("shared-tint") } },
    { selector: "node.chosen", style: { "background-color": of("tint"), "border-width": 3 } },
    { selector: "edge", style: {
      width: 1.5, "curve-style": "bezier", "line-color": of("faint"), "target-arrow-shape": "triangle",
      "target-arrow-color": of("faint"), "source-arrow-color": of("faint"), label: "data(label)", "font-size": 11,
      color: of("faint"), "text-background-color": of("card"), "text-background-opacity": 1, "text-background-padding": 2,
    } },
    { selector: "edge.reversed", style: { "target-arrow-shape": "none", "source-arrow-shape": "triangle" } },
  ];
}

function node(entry) {
  const letters = [...entry.text.replace(/\s+/g, " ").replace(/\S{24}(?=\S)/gu, "$&\u200b")];
  const words = letters.slice(0, LONGEST_LABEL).join("") + (letters.length > LONGEST_LABEL ? "…" : "");
  const heading = [t(`kind_${entry.kind}`) || t("fact"), entry.retired && t(`retired_${entry.retired}`), (!entry.mine || isShared(entry)) && entry.by];
  return {
    data: { id: entry.id, label: `${heading.filter(Boolean).join(" · ").toUpperCase()}\n${words}` },
    classes: [entry.kind, ...(entry.retired ? ["past"] : []), ...(isShared(entry) ? ["shared"] : [])],
  };
}

function edge({ source, relation, target }) {
  const label = t(`relation_${relation}`);
  return CAUSE_IS_TARGET.includes(relation)
    ? { data: { source: target, target: source, label }, classes: ["reversed"] }
    : { data: { source, target, label } };
}

export function drawing(container, onChoose) {
  const graph = cytoscape({ container, maxZoom: 1.3, minZoom: 0.15, boxSelectionEnabled: false, autounselectify: true });
  graph.on("tap", "node", ({ target }) => onChoose(target.id()));
  const recolour = () => graph.style(style(container));
  new MutationObserver(recolour).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", recolour);
  let drawn;

  return ({ entries, links }, chosen) => {
    const elements = [...entries.map(node), ...links.map(edge)];
    if (drawn === (drawn = JSON.stringify([elements, chosen]))) return; // or the owner's panning would be undone
    graph.elements().remove();
    graph.add(elements);
    recolour().update();
    graph.resize();
    graph.layout({ name: "dagre", rankDir: graph.width() < 500 ? "TB" : "LR", rankSep: 85, nodeSep: 18 }).run();
    const middle = graph.getElementById(chosen || (entries.find((entry) => entry.kind === "decision") ?? entries[0])?.id);
    if (chosen) middle.addClass("chosen");
    if (graph.zoom() < SMALLEST_LEGIBLE) graph.zoom(SMALLEST_LEGIBLE).center(middle);
  };
}
