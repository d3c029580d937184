// One category: its measured quality, and its members to review. Each mark is saved at once.

import { ask, send } from "../api.js";
import { field, openForm } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { written } from "../examples.js";
import { exportButton } from "../export.js";
import { folderButton } from "../folders.js";
import { Grid } from "../grid.js";
import { button, choice, failure, loading, message, reporting, toolbar } from "../parts.js";
import { changed, go, link, scrollKeeper, searchFor } from "../route.js";
import { refreshStatus } from "../status.js";
import { count } from "../words.js";
import { measures, tally } from "./categories.js";
import { onUndoKey } from "./marking.js";

const LISTS = [
  ["members", "Members"],
  ["labels", "Your marks"],
];

export default function category({ root, params, signal }) {
  const name = params.get("name") ?? "";
  const list = params.get("list") === "labels" ? "labels" : "members";
  const request =
    list === "labels"
      ? { path: "labels", query: { category: name } }
      : { path: "classify", query: { category: name, folder: params.get("folder") } };
  const restoreScroll = scrollKeeper();
  const grid = new Grid({ label: "Members", signal, verdictOf, onMark });
  const [summary, figures, note] = [h("p"), h("div.figures"), h("div", {}, loading("Training"))];
  const undoButton = button("Undo", undo, { symbol: "undo", disabled: true });
  const done = [];
  let verdicts = new Map();
  let saving = Promise.resolve();
  let edition = 0;

  function verdictOf(image) {
    return verdicts.get(written(image));
  }

  function onMark(image, verdict) {
    done.push([image, verdictOf(image)]);
    save(image, verdictOf(image) === verdict ? undefined : verdict);
  }

  function undo() {
    if (done.length) save(...done.pop());
  }

  /** Marks are sent in the order they were made, and go on being sent if the view is left. */
  function save({ id, box }, verdict) {
    const body = { category: name, [verdict === "wrong" ? "unlike" : "images"]: [{ id, box }] };
    const mine = ++edition;
    verdicts.set(written({ id, box }), verdict);
    undoButton.disabled = !done.length;
    grid.draw();
    saving = saving.then(reporting(() => send(verdict ? "labels" : "labels/remove", { body })));
    saving.then(() => mine === edition && refresh());
  }

  async function refresh() {
    const mine = ++edition;
    const latest = async (path, query) => {
      const answer = await ask(path, { query, signal });
      if (mine !== edition) throw new Error("Overtaken by a later mark.");
      return answer;
    };
    let images = [];
    grid.element.ariaBusy = "true";
    try {
      const labels = await latest("labels", { category: name });
      verdicts = new Map(labels.map((each) => [written(each), each.positive ? "right" : "wrong"]));
      if (list === "labels") images = labels.filter((label) => !label.orphaned);
      fill(summary, tally(labels));
      const quality = (await latest("categories")).find(
        (each) => each.category === labels[0].category,
      );
      if (list === "members") images = await latest(request.path, request.query);
      if (list === "members")
        fill(summary, count(images.length, "member"), h("span", {}, tally(labels)));
      fill(figures, quality && [measures(quality), h("p.quiet", {}, quality.note)]);
      fill(
        note,
        !images.length && message("tag", "No images here", "Press Find more, and mark some."),
      );
    } catch (error) {
      if (mine !== edition || signal.aborted) return;
      fill(figures);
      fill(note, failure(error, refresh));
    }
    grid.showList(images);
    grid.element.ariaBusy = "false";
    restoreScroll();
  }

  fill(
    root,
    toolbar(
      h("div", {}, h("h1", {}, name), summary),
      button("Find more", () => go(searchFor({ category: name })), { symbol: "search" }),
      button("Rename", () => askNewName(name)),
      button("Delete", () => confirmDeletion(name)),
    ),
    figures,
    toolbar(
      choice("list", "Show", LISTS, list, (chosen) => go(changed({ list: chosen }))),
      undoButton,
      list === "members" && folderButton(params.get("folder")),
      exportButton(list, () => request),
    ),
    note,
    grid.element,
  );
  onUndoKey(undo, signal);
  refresh();
}

function askNewName(old) {
  openForm({
    title: "Rename category",
    fields: [
      field("Name", { name: "name", value: old, maxlength: 200 }),
      h("p.quiet", {}, "The name of another category merges the two."),
    ],
    action: "Rename",
    async submit({ name }) {
      await send("labels/rename", { body: { old, new: name } });
      await refreshStatus();
      go(changed({ name }));
    },
  });
}

function confirmDeletion(name) {
  openForm({
    title: `Delete ${name}?`,
    fields: h("p", {}, "Its marks are removed for good. The images are not touched."),
    action: "Delete",
    kind: "danger",
    async submit() {
      await send("labels/remove", { body: { category: name } });
      await refreshStatus();
      go(link("categories"));
    },
  });
}
