// The board in words: each piece with its value and reasons, all waste with its cause, and the defects.
import { capital, figure, html, money, sizeText, spaced } from "./dom.js";
import { closeUp } from "./drawing.js";

const SLIGHT_WASTE_MM = 100; // Shorter waste with no defect in it gets no card of its own.

export const swatch = (colour) => html("i.swatch", { style: { background: colour } });

export function heading(view) {
  const facts = [view.source, view.time, sizeText(view), view.crook_mm != null && `crook ${figure(view.crook_mm)} mm`];
  return html(
    "header.bv-heading",
    {},
    html("h3", {}, view.title),
    html(`span.bv-verdict.${view.verdict.tone}`, {}, view.verdict.label),
    facts.map((fact) => fact && html("span.bv-soft", {}, fact)),
    view.value != null &&
      html(
        `span.bv-value${view.made ? "" : ".bv-soft"}`,
        {},
        html("span.bv-soft", {}, view.made ? "value " : "planned value "),
        money(view.value),
      ),
  );
}

export function defectText(defect) {
  const size = `${figure(defect.along_mm, 1)} mm along, ${figure(defect.across_mm, 1)} mm across`;
  return [size, `at ${figure(defect.at_mm)} mm`, defect.where].filter(Boolean).join(" · ");
}

/** `show` is given the defects to go to, and the stretch of the board for when there are none. */
export function account(view, woodId, show) {
  function reasonButton(words, indices, span) {
    let taps = 0; // Each tap goes on to the next of its defects.
    return html(
      "button.bv-reason",
      { type: "button", onclick: () => show(indices, indices[taps++ % indices.length], span) },
      indices.length > 0 && closeUp(view.defects[indices[0]], view.picture, woodId),
      html("span", {}, words),
    );
  }

  function reasonWords({ grade, text, defects }) {
    const places =
      defects.length > 0 && html("small.bv-soft", {}, placesOf(defects.map((index) => view.defects[index])));
    return [html("b", {}, `Not ${grade}: `), text, places];
  }

  const pieceCard = (piece) =>
    html(
      "li",
      { style: { "--edge": piece.colour } },
      html(
        "div.bv-line",
        {},
        html("b.bv-grade", {}, piece.grade),
        html("b", {}, `${figure(piece.nominal_length_mm ?? piece.end_mm - piece.start_mm)} mm`),
        html("b.bv-value", {}, money(piece.value)),
      ),
      whereabouts(piece),
      html(
        "div.bv-reasons",
        {},
        piece.reasons.map((reason) => reasonButton(reasonWords(reason), reason.defects, piece)),
      ),
    );
  const wasteCard = (span) =>
    html(
      "li.waste",
      {},
      html("b", {}, `Waste, ${figure(span.end_mm - span.start_mm)} mm`),
      whereabouts(span),
      html("div.bv-reasons", {}, reasonButton(span.text, span.defects, span)),
    );

  const slight = view.waste.filter((span) => !span.defects.length && span.end_mm - span.start_mm < SLIGHT_WASTE_MM);
  const cards = [...view.pieces, ...view.waste.filter((span) => !slight.includes(span))]
    .sort((a, b) => a.start_mm - b.start_mm)
    .map((part) => (part.grade ? pieceCard(part) : wasteCard(part)));
  return [cards.length > 0 && html("ul.bv-cards", {}, cards), smallPrint(view, slight)];
}

function placesOf(defects) {
  const places = defects
    .slice(0, 5)
    .map((defect) => figure(defect.at_mm))
    .join(", ");
  const together = defects.every(({ where }) => where === defects[0].where);
  return [`At ${places}${defects.length > 5 ? "…" : ""} mm`, together && defects[0].where].filter(Boolean).join(", ");
}

function whereabouts({ start_mm, end_mm, order, bin, volume_m3 }) {
  const parts = [
    `From ${figure(start_mm)} to ${figure(end_mm)}`,
    order && `for ${order}`,
    bin && `bin ${bin}`,
    volume_m3 && `${figure(volume_m3, 4)}\u00a0m³`,
  ];
  return html("div.bv-soft", {}, parts.filter(Boolean).join(" · "));
}

function smallPrint(view, slight) {
  const lost = new Map();
  for (const { cause, start_mm, end_mm } of slight) lost.set(cause, (lost.get(cause) ?? 0) + end_mm - start_mm);
  const why = (cause) => slight.find((span) => span.cause === cause).text;
  const fence = view.fence_mm == null ? "" : `, with the fence at ${figure(view.fence_mm)}`;
  return html(
    "p.bv-soft.bv-small",
    {},
    view.cuts_mm.length > 0 &&
      html("span", {}, `Cuts at ${view.cuts_mm.map((mm) => figure(mm)).join(", ")} mm${fence}.`),
    [...lost].map(([cause, mm]) => html("span", {}, `${capital(spaced(cause))}, ${figure(mm)} mm: ${why(cause)}`)),
  );
}

export function defectTable(title, defects, show) {
  if (!defects.length) return null;
  const kinds = new Map(defects.map(({ kind, colour }) => [kind, colour]));
  const tally = [...kinds].map(([kind, colour]) =>
    html("span", {}, swatch(colour), `${defects.filter((defect) => defect.kind === kind).length} ${spaced(kind)}`),
  );
  const rows = [...defects.entries()]
    .sort(([, a], [, b]) => a.at_mm - b.at_mm)
    .map(([index, defect]) =>
      html(
        "tr",
        { onclick: () => show(index) },
        html("td", {}, html("button", { type: "button" }, swatch(defect.colour), spaced(defect.kind))),
        [
          figure(defect.at_mm),
          figure(defect.along_mm, 1),
          figure(defect.across_mm, 1),
          defect.confidence != null && `${figure(100 * defect.confidence)}%`,
        ].map((cell) => html("td", {}, cell)),
        html("td", {}, [defect.where, defect.note].filter(Boolean).join("; ")),
      ),
    );
  const headings = ["Kind", "At, mm", "Along, mm", "Across, mm", "Confidence", ""].map((name) => html("th", {}, name));
  return html(
    "details.bv-defects",
    {},
    html("summary", {}, html("b", {}, title), tally),
    html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows)),
  );
}
