// Fields for numbers, as people type them: with a decimal point or comma, and spaces between the thousands.
import { html } from "/viewer/dom.js";

function problemWith(text, { needed, whole }) {
  if (!text) return needed ? "Fill in this field." : "";
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(text))
    return `${text} can be read in two ways. Leave out the mark between thousands, or add a 0.`;
  if (whole) return /^\d+$/.test(text) ? "" : "Give a whole number.";
  return /^(\d+[.,]?\d*|[.,]\d+)$/.test(text) ? "" : "Give a number, such as 12.5.";
}

/** Its `number` is null while it is empty. A wrong entry stops its form, and the browser shows why. */
export function numberInput(label, value, rules = {}) {
  const attributes = {
    value,
    "aria-label": label,
    required: Boolean(rules.needed),
    inputmode: rules.whole ? "numeric" : "decimal",
  };
  const input = html("input.number", { ...attributes, autocomplete: "off" });
  input.number = value ?? null;
  input.addEventListener("input", () => {
    const text = input.value.replace(/\s/g, "");
    input.setCustomValidity(problemWith(text, rules));
    input.number = text ? Number(text.replace(",", ".")) : null;
  });
  return input;
}

export function form(submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return html("form", { onsubmit }, content);
}
