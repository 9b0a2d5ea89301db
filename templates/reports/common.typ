// What every PDF shares. All text comes in as JSON, and a string is never read as markup.

#let data = json(bytes(sys.inputs.content))
#let fonts = json(bytes(sys.inputs.fonts))

#let ink = rgb("#1b2a33")
#let muted = rgb("#55656f")
#let faint = rgb("#dbe2e7")
#let accent = rgb("#0b4f6c")
#let tones = (
  good: (rgb("#17623c"), rgb("#e6f4ec")),
  warn: (rgb("#7a4a00"), rgb("#fdf3dc")),
  bad: (rgb("#a3231b"), rgb("#fdebe9")),
  plain: (accent, rgb("#eef4f7")),
)

#let small(body) = text(size: 0.87em, fill: muted, body)

// Lets a word too long for its column break anywhere, and adds no hyphen to it.
#let breakable(words, from: 24) = {
  show regex("\S{" + str(from) + ",}"): word => {
    let joint = if word.text.len() == word.text.clusters().len() { box() } else { sym.zws }
    word.text.clusters().chunks(2).map(pair => pair.join()).join(joint)
  }
  words
}

#let boxed(tone, body) = block(
  width: 100%, inset: 9pt, fill: tones.at(tone).at(1),
  stroke: (left: 3pt + tones.at(tone).at(0)), body,
)

#let ruled(header, rows, ..options) = {
  show table.cell.where(y: 0): strong
  table(
    inset: (x: 4pt, y: 3.2pt),
    stroke: (_, y) => (bottom: if y == 0 { 0.6pt + muted } else { 0.4pt + faint }),
    ..options, table.header(..header), ..rows.flatten(),
  )
}

#let sheet(title, footer, body) = {
  set document(title: title)
  set text(font: fonts.sans, fallback: false, size: 8.5pt, fill: ink, lang: "en", ligatures: false)
  set page(paper: "a4", margin: (x: 15mm, top: 15mm, bottom: 19mm), footer: context small(grid(
    columns: (1fr, auto), column-gutter: 1em, footer,
    [Page #counter(page).display() of #counter(page).final().first()],
  )))
  show heading.where(level: 1): set text(size: 15pt)
  show heading.where(level: 2): set text(size: 10.5pt, fill: accent)
  show heading.where(level: 2): set block(above: 1.6em, below: 0.9em)
  body
}
