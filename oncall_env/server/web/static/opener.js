// Lists the episodes of a file, and hands the chosen one to the server.
const LARGEST_FILE = 200e6;
const LARGEST_EPISODE = 1e6; // the server takes 1 MiB
const [chooser, list, problem] = ["input", "select", ".problem"].map((name) => element.querySelector(name));
let episodes = [];

function label(line) {
  const { task_id, spec, seed, agent, task_score } = JSON.parse(line);
  if (task_id === undefined) throw new Error();
  return `${spec?.name ?? task_id}, seed ${seed}, by ${agent}: ${task_score ?? "no score"}`;
}

function choose() {
  const line = episodes[list.selectedIndex];
  if (new Blob([JSON.stringify(line)]).size > LARGEST_EPISODE) problem.textContent = "This episode is over 1 MB.";
  else trigger("select", { line });
}

async function read(file) {
  if (file.size > LARGEST_FILE) return "The file is over 200 MB.";
  const unread = [];
  (await file.text()).split(/\r\n?|\n/).forEach((text, index) => {
    const line = text.trim();
    try {
      if (line) list.add(new Option(label(line))), episodes.push(line);
    } catch {
      unread.push(index + 1);
    }
  });
  if (unread.length) return `Lines that are not an episode as UTF-8 JSON: ${unread.length}. The first is line ${unread[0]}.`;
  return episodes.length ? "" : "The file holds no episode.";
}

chooser.addEventListener("change", async () => {
  if (!chooser.files.length) return;
  episodes = [];
  list.replaceChildren();
  problem.textContent = await read(chooser.files[0]);
  list.hidden = !episodes.length;
  element.classList.toggle("has-episodes", episodes.length > 0);
  if (episodes.length) choose();
});

list.addEventListener("change", choose);
