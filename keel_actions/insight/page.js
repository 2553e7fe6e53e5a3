const filter = document.querySelector("input");
const agents = [...document.querySelectorAll("details")];
filter?.addEventListener("input", () => {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const agent of agents) {
    agent.hidden = !words.every((word) => agent.dataset.words.includes(word));
  }
  const shown = agents.filter((agent) => !agent.hidden).length;
  document.querySelector("output").value = `${shown} of ${agents.length}`;
});
// A link that ends in #AGENT opens that agent.
document.getElementById(location.hash.slice(1))?.setAttribute("open", "");
