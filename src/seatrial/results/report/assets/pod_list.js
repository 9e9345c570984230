// Narrows the list of pods by state and by text, and follows its links.
{
  const rows = [...document.querySelectorAll("#pods tbody tr")];
  const choices = [...document.querySelectorAll("#states button")];
  const input = document.getElementById("find");
  let state = "";

  const narrow = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    const has = (row, name) => row.cells[1].textContent.split(", ").includes(name);
    const isState = (word) => choices.some((choice) => choice.value === word);
    const matches = (row, word) => (isState(word) ? !word || has(row, word) : row.textContent.toLowerCase().includes(word));
    rows.forEach((row) => (row.hidden = ![state, ...words].every((word) => matches(row, word))));
    choices.forEach((choice) => choice.setAttribute("aria-pressed", choice.value === state));
    document.getElementById("none").hidden = rows.some((row) => !row.hidden);
  };

  input.oninput = narrow;
  for (const choice of choices) {
    choice.onclick = () => {
      state = choice.value;
      narrow();
    };
  }
  // In a notebook's frame, the browser would follow a link out of the report.
  document.getElementById("pods").onclick = (event) => {
    const target = event.target.matches("a") && document.getElementById(event.target.getAttribute("href").slice(1));
    if (!target) return;
    event.preventDefault();
    if (target.hidden) [state, input.value] = ["", ""];
    narrow();
    rows.forEach((row) => (row.ariaCurrent = row === target ? "true" : null));
    target.scrollIntoView({ block: "nearest" });
  };
}
