const cards = [...document.querySelectorAll("article")];
const [show, order, search] = ["show", "order", "search"].map((id) => document.getElementById(id));

function filter() {
  const words = search.value.toLowerCase();
  for (const card of cards) {
    const hasVerdict = !show.value || card.dataset.verdict === show.value;
    card.hidden = !(hasVerdict && card.textContent.toLowerCase().includes(words));
  }
}

function sort() {
  const byName = (a, b) => a.dataset.name.localeCompare(b.dataset.name, undefined, { numeric: true });
  const byAmount = (a, b) => b.dataset.amount - a.dataset.amount;
  const compare = { name: byName, amount: byAmount }[order.value] ?? (() => 0);
  document.querySelector("main").append(...cards.toSorted(compare));
}

show.onchange = search.oninput = filter;
order.onchange = sort;
// A link at the top may lead to a card that the filter hides.
for (const link of document.querySelectorAll("header a")) {
  link.onclick = () => {
    show.value = link.dataset.show ?? "";
    search.value = "";
    filter();
  };
}
