// What is wrong with the images, one issue at a time and the worst first.

import { ask } from "../api.js";
import { fill, h, onKeys } from "../dom.js";
import { exportButton } from "../export.js";
import { scopeButtons } from "../filters.js";
import { Grid } from "../grid.js";
import { choice, message, toolbar } from "../parts.js";
import { amend, current, link, scopeOf, scrollKeeper } from "../route.js";
import { status } from "../status.js";
import { count, number } from "../words.js";
import { failureList } from "./failures.js";
import { loadOverview } from "./overview.js";
import { Suggestions } from "./suggestions.js";

/** `[title, what it means]` */
const ISSUES = {
  broken: ["Broken", "These cannot be read as images."],
  blank: ["Blank", "These show nothing."],
  dark: ["Dark", "Even their brightest parts are far darker than is usual here."],
  bright: ["Bright", "These are far brighter than is usual here."],
  blurry: ["Blurry", "Even their sharpest edges are far softer than is usual here."],
  tiny: ["Tiny", "These have far fewer pixels than is usual here."],
  duplicate: ["Duplicate", "Another file shows the same picture, or a version of it."],
  outlier: ["Outlier", "These fit none of the classes or subjects here."],
  mislabelled: [
    "Mislabelled",
    "Press a suggestion, or Y, to save it as a label. No file is moved.",
  ],
  leak: ["Leak", "Another split has the same picture, or a version of it."],
};

export default function audit({ root, params, signal }) {
  const [summary, place, list] = [h("p"), h("div"), h("div")];
  const restoreScroll = scrollKeeper();
  const suggestions = new Suggestions(() => grid.draw());
  let shown = new AbortController();
  let [byIssue, grid] = [new Map()];

  function chosen() {
    const issue = current().params.get("issue");
    return byIssue.has(issue) ? issue : byIssue.keys().next().value;
  }

  async function make(signal) {
    const findings = status.model ? await ask("audit", { query: scopeOf(params), signal }) : [];
    const files = new Set(findings.map(({ path }) => path));
    byIssue = Map.groupBy(findings, ({ issue }) => issue);
    fill(summary, `${count(files.size, "file")} flagged`);
    if (!files.size)
      return message("right", "Nothing is flagged", "No image stands out as faulty.");
    const options = [...byIssue].map(([issue, own]) => [
      issue,
      `${ISSUES[issue][0]} ${number(own.length)}`,
    ]);
    const onChoice = (issue) => (amend({ issue }), showIssue());
    return [h("div.under", {}, choice("issue", "Issue", options, chosen(), onChoice)), list];
  }

  function showIssue() {
    const issue = chosen();
    if (!issue) return;
    const [title, meaning] = ISSUES[issue];
    const review = issue === "duplicate" && link("duplicates", scopeOf(params));
    const advice = h("p.advice", {}, meaning, review && h("a", { href: review }, " Review them."));
    shown.abort();
    shown = new AbortController();
    if (issue === "broken") return fill(list, advice, failureList(byIssue.get(issue)));
    grid = new Grid({
      label: title,
      exportAs: "audit",
      signal: AbortSignal.any([signal, shown.signal]),
      ...(issue === "mislabelled" && {
        verdictOf: (finding) => suggestions.verdictOf(finding),
        onAccept: (finding) => suggestions.toggle(finding),
        extraOf: (finding) => suggestions.buttonFor(finding),
      }),
    });
    fill(list, advice, grid.element);
    grid.showList(byIssue.get(issue).map(asTile));
    restoreScroll();
    grid.offerFocus();
  }

  const title = h("div", {}, h("h1", {}, "Audit"), summary);
  const exporter = exportButton("audit", () => ({ results: byIssue.get(chosen()) ?? [] }));
  fill(root, toolbar(title, scopeButtons(params), exporter), place);
  onKeys({ u: () => grid?.focus(suggestions.undo()?.id) }, signal);
  const text = "Checking the images. A large collection takes minutes.";
  loadOverview({ place, summary, text, signal, onShown: showIssue }, make);
}

function asTile({ entry, ...finding }) {
  const { filed_as: filedAs, other } = finding;
  const beside = other && `Like ${other.folder.split(/[/\\]/).at(-1)}/${other.name}`;
  return { ...entry, ...finding, badge: filedAs ? `In ${filedAs}` : beside };
}
