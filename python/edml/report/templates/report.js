const groups = [...document.querySelectorAll("#groups details")];
const parents = [...document.querySelectorAll("#groups .parent")];
const initiallyOpen = groups.map((group) => group.open);
const searchInput = document.querySelector("#search input");
const statusOutput = document.querySelector("#search output");

searchInput.parentElement.hidden = false;
searchInput.addEventListener("input", () => {
  const words = searchInput.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const group of groups) {
    const elements = [...group.querySelectorAll("h3, .title, .description, .traits, .words bdi, td")];
    const text = elements.map((element) => element.textContent).join("\n");
    group.hidden = !words.every((word) => text.toLowerCase().includes(word));
  }
  for (const parent of parents) parent.hidden = !parent.querySelector("details:not([hidden])");
  const matchCount = groups.filter((group) => !group.hidden).length;
  groups.forEach((group, index) => (group.open = initiallyOpen[index] || (words.length > 0 && matchCount <= 3)));
  statusOutput.value = words.length ? `${matchCount} of ${groups.length} groups` : "";
});

for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", () => {
    const target = document.querySelector(link.getAttribute("href"));
    Object.assign(target, { hidden: false, open: true });
    target.parentElement.hidden = false;
  });
}
addEventListener("beforeprint", () => groups.forEach((group) => (group.open = true)));
