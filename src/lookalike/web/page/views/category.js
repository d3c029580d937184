// One category: what it needs or how good it is, and its images to review. Marks are saved at once.

import { ask } from "../api.js";
import { fill, h, onKeys } from "../dom.js";
import { named } from "../examples.js";
import { exportButton } from "../export.js";
import { scopeButtons } from "../filters.js";
import { Grid } from "../grid.js";
import { button, choice, failure, loading, message, toolbar, undoButton } from "../parts.js";
import { amend, changed, go, memory, scopeOf, scrollKeeper, searchFor } from "../route.js";
import { onStatus, status } from "../status.js";
import { count } from "../words.js";
import { askNewName, confirmDeletion } from "./category-names.js";
import { Labels } from "./labels.js";
import { measures, NEEDS, tally } from "./quality.js";
import { Steady } from "./steady.js";

/** `[title, the kind of its export, what to say when it is empty]` */
const LISTS = {
  members: ["Members", "members", "Press Find more, and mark some."],
  labels: ["Your marks", "labels", "Press Find more, and mark some."],
  check: ["Spot check", "images", "Every image of the sample is marked."],
};
const CHECK_ADVICE = "These were drawn at random. Mark every one, and the figures appear here.";

export default function category({ root, params, signal }) {
  const list = Object.hasOwn(LISTS, params.get("list")) ? params.get("list") : "members";
  const [label, exportAs, whenEmpty] = LISTS[list];
  const labels = new Labels(params.get("name") ?? "", onChange);
  const restoreScroll = scrollKeeper();
  const kept = memory();
  const left = list === "members" && kept.images;
  const verdictOf = (image) => labels.verdictOf(image);
  const onRange = () => grid.images.length && (kept.images = grid.images);
  const grid = new Grid({ label, exportAs, signal, verdictOf, onMark, onRange });
  const [heading, summary, figures] = [h("h1", {}, labels.name), h("p"), h("div.figures")];
  const note = h("div", {}, loading("Training"));
  const undoer = undoButton(undo);
  const findMore = () => go(searchFor({ category: labels.name }));
  const showList = (chosen) => go(changed({ list: chosen }));
  const [top, tools] = [h("div"), h("div")];
  const steady = new Steady(grid, [top, figures, tools, note], { signal, keyOf: named });
  let edition = 0;

  function onMark(image, verdict) {
    steady.hold();
    labels.mark(image, verdict);
  }

  function undo() {
    grid.focus(labels.undo()?.id);
  }

  function onChange(isSettled) {
    edition++;
    undoer.disabled = !labels.canUndo;
    grid.element.ariaBusy = "true";
    grid.draw();
    if (isSettled && !signal.aborted) refresh();
  }

  async function refresh() {
    const mine = ++edition;
    const latest = async (asking) => {
      const answer = await asking;
      if (mine !== edition) throw new Error("Overtaken by a later mark.");
      return answer;
    };
    grid.element.ariaBusy = "true";
    try {
      labels.take(await latest(labels.read(signal)));
      // A spot check is drawn before the figures are read, since they count what it has left.
      const sample = list === "check" && (grid.images.length ? grid.images : await latest(draw()));
      const all = await latest(ask("categories", { signal }));
      const quality = all.find((each) => each.category === labels.all[0]?.category);
      show(sample || (await latest(imagesOf(quality))), quality);
    } catch (error) {
      if (mine !== edition || signal.aborted) return;
      steady.still(() => fill(note, failure(error, refresh)));
    }
    grid.element.ariaBusy = "false";
  }

  /** Scores are left out, so that they cannot sway the user. */
  async function draw(again = false) {
    const hits = await ask("spot-check", { body: { category: labels.name, again }, signal });
    return hits.map(({ score, ...image }) => image);
  }

  async function imagesOf(quality) {
    if (list === "labels") return labels.all.filter((each) => !each.orphaned);
    if (!quality || quality.needs === "right") return [];
    const query = { category: labels.name, ...scopeOf(params) };
    const members = await ask("classify", { query, signal });
    return members.filter((member) => verdictOf(member) !== "wrong");
  }

  function show(images, quality) {
    const members = list === "members" && images.length > 0 && count(images.length, "member");
    steady.still(() => {
      fill(summary, members, members ? h("span", {}, tally(labels.all)) : tally(labels.all));
      fill(figures, quality && [measures(quality), nextStep(quality)]);
      fill(note, !images.length && !grid.images.length && message("tag", "No images", whenEmpty));
    });
    steady.show(grid, left && !grid.images.length ? left : images);
    restoreScroll();
    grid.offerFocus();
  }

  function nextStep({ needs, note: remark }) {
    const checkAgain = async () => {
      await draw(true);
      showList("check");
    };
    let [title, why, action] = NEEDS[needs] ?? [];
    if (list === "check" && needs) [title, why, action] = [CHECK_ADVICE];
    if (!needs && !status.is_subfolder) action = "Check again";
    if (needs === "wrong" && status.is_subfolder) action = null;
    const act = { right: findMore }[needs] ?? (needs ? () => showList("check") : checkAgain);
    return [
      h("p.next", {}, title && h("strong", {}, title), h("span.quiet", {}, why || remark)),
      action && button(action, act, { kind: needs ? "primary" : "" }),
    ];
  }

  function followName() {
    if (heading.textContent === labels.name) return;
    steady.still(() => fill(heading, labels.name));
    amend({ name: labels.name });
  }

  const lists = ["members", "labels", ...(list === "check" ? [list] : [])];
  const unrefuted = () => grid.images.filter((e) => list !== "members" || verdictOf(e) !== "wrong");
  const exported = () =>
    list === "labels"
      ? { path: "labels", query: { category: labels.name } }
      : { results: unrefuted() };
  fill(
    top,
    toolbar(
      h("div", {}, heading, summary),
      button("Find more", findMore, { symbol: "search" }),
      button("Rename", () => askNewName(labels.name), { symbol: "tag", kind: "brief" }),
      button("Delete", () => confirmDeletion(labels.name), { symbol: "trash", kind: "brief" }),
    ),
  );
  fill(
    tools,
    toolbar(
      choice(
        "list",
        "Show",
        lists.map((each) => [each, LISTS[each][0]]),
        list,
        showList,
      ),
      undoer,
      list === "members" && [steady.button, scopeButtons(params)],
      exportButton(exportAs, exported),
    ),
  );
  fill(root, steady.element);
  onKeys({ u: undo, r: steady.rankAgain }, signal);
  onStatus(followName, signal);
  refresh();
}
