// 45,000, 45 000 and 45000 are one number to a reader.
const plain = text =>
  text.toLowerCase().replace(/(?<=\d)[,'’_\u00a0\u202f ](?=\d{3}(?!\d))/g, "").replace(/\s+/g, " ").trim();
const inWords = new Intl.Collator(undefined, {numeric: true}).compare;
const asNumber = text => parseFloat(text.replaceAll(",", ""));

for (const table of document.querySelectorAll("table.searchable")) {
  const body = table.tBodies[0];
  const finder = table.parentNode.previousElementSibling;
  const [search, count] = finder.children;
  const texts = new Map([...body.rows].map(
    row => [row, [...row.cells].map(cell => plain(cell.textContent)).join(" ")]
  ));

  function filter() {
    const phrase = plain(search.value);
    let shown = 0;
    for (const [row, text] of texts) {
      row.hidden = !text.includes(phrase);
      if (!row.hidden) shown += 1;
    }
    count.textContent = phrase
      ? `${shown} of the ${texts.size} rows listed match “${search.value.trim()}”.`
      : `${texts.size} rows are listed.`;
  }
  search.addEventListener("input", filter);
  finder.hidden = false;
  filter();

  // A heading's button takes Enter and Space, and its click reaches the heading.
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const way = heading.ariaSort === "ascending" ? -1 : 1;
    headings.forEach(other => other.ariaSort = null);
    heading.ariaSort = way > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((one, other) => {
      const [a, b] = [one, other].map(row => row.cells[column].textContent);
      return way * (asNumber(a) - asNumber(b) || inWords(a, b));
    }));
  }));
}
