#import "results.typ": *

#let bar(scale) = block(width: 100%, height: 46pt, inset: (x: 22pt), above: 1.4em, {
  let centred(at, down, body) = place(dx: at * 100% - 40pt, dy: down, box(width: 80pt, align(center, body)))
  let edges = (0, ..scale.cuts.map(cut => cut.at), 1)
  for (number, zone) in scale.zones.enumerate() {
    let (from, to) = edges.slice(number, count: 2)
    let shade = luma(100% - 24% * number / (scale.zones.len() - 1))
    place(dx: from * 100%, dy: 19pt, box(
      width: (to - from) * 100%, height: 15pt, fill: shade, stroke: 0.6pt + muted,
      align(center + horizon, text(size: 7.5pt, zone)),
    ))
  }
  for cut in scale.cuts { centred(cut.at, 38pt, text(size: 7.5pt, cut.label)) }
  centred(scale.score.at, 0pt, strong(scale.score.label))
  centred(scale.score.at, 9.5pt, polygon(fill: ink, (0pt, 0pt), (9pt, 0pt), (4.5pt, 9pt)))
})

#let body = {
  masthead
  facts((
    ("Sample", text(size: 11pt, weight: "bold", identifier(data.sample, from: 40))),
    ..data.ids.map(((label, id)) => (label, identifier(id, from: 40))),
    ..worded(data.facts),
  ))
  boxed("plain", {
    let outcome = if data.state.tone == "bad" [#strike(data.outcome) Withdrawn] else { data.outcome }
    block(text(size: 17pt, weight: "bold", outcome))
    if data.meaning != "" { par(breakable(data.meaning)) }
    if data.figures != () { grid(
      columns: (auto, auto, 1fr), column-gutter: 1.2em, row-gutter: 0.85em,
      ..data.figures.map(((label, value, sense)) => (
        breakable(label), strong(value), text(fill: muted, breakable(sense)),
      )).flatten(),
    ) }
    if data.scale != none { bar(data.scale) }
  })
  heading(level: 2)[Flags]
  if data.flags == () [None.] else { bullets(data.flags) }
  heading(level: 2)[Batch QC]
  par(data.qc.first())
  if data.qc.len() > 1 { bullets(data.qc.slice(1)) }
  about
}

#show: sheet.with(data.title, footer)

// Whatever there is to say goes on one page, in smaller print if it must.
#layout(room => {
  let factor = 1.0
  while factor > 0.2 and measure(block(width: room.width / factor, body)).height * factor > room.height {
    factor *= 0.95
  }
  place(scale(factor * 100%, origin: top + left, reflow: true, block(width: room.width / factor, body)))
})
