# Every kind of step, over both transports, with and without a lookup.
name: trip
version: 1
deadline: 2h
steps:
  - {name: hold, do: "${WORKER}/do", undo: "${WORKER}/undo", lookup: "${WORKER}/lookup"}
  - parallel:
      - {name: flight, do: "${WORKER}/do", undo: "${WORKER}/undo"}
      - - {name: hotel, do: "nats:worker.do", undo: "nats:worker.undo"}
        - {name: dinner, do: "nats:worker.do", undo: "nats:worker.undo", lookup: "nats:worker.lookup"}
  - if: input.wants_car
    then:
      - name: car
        do: ${WORKER}/do
        undo: ${WORKER}/undo
        lookup: ${WORKER}/lookup
        catch:
          sold_out: [{name: taxi, do: "nats:worker.do", undo: "nats:worker.undo"}]
  - if: input.patient
    then: [{name: approval, await: approved, timeout: 1h}]
    else: [{name: rest, sleep: 50ms}, {name: hurry, await: hurried, timeout: 100ms}]
  - {name: charge, do: "${WORKER}/do", lookup: "${WORKER}/lookup", pivot: true}
  - {name: tickets, do: "nats:worker.do"}
