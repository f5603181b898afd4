name: trip
version: 1
steps:
  - {name: flight, do: "${WORKER}/do", undo: "${WORKER}/undo"}
  - {name: approval, await: approved}
  - {name: charge, do: "${WORKER}/do", pivot: true}
