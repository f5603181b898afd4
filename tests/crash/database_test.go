package crash

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"
)

var errKilled = errors.New("the service was killed")

var (
	orderIDs = regexp.MustCompile(`order-\d+`)
	writing  = regexp.MustCompile(`\b(INSERT|UPDATE|DELETE)\b`)
)

// A databaseSession finds the commits on one connection to PostgreSQL. The client
// sends statements in flights that end with Sync, and waits for each to be answered.
type databaseSession struct {
	w       *watcher
	service string

	started    bool
	prepared   map[string]statement // by name
	begun      bool                 // a BEGIN is open
	wrote      bool
	arguments  []byte                 // of the transaction so far
	committing atomic.Pointer[[]step] // in the flight that awaits its answer
}

type statement struct{ begins, ends, writes bool }

func classify(sql string) statement {
	sql = strings.ToUpper(strings.TrimSpace(sql))
	commits := sql == "COMMIT"
	return statement{
		begins: strings.HasPrefix(sql, "BEGIN"),
		ends:   commits || sql == "ROLLBACK",
		writes: commits || writing.MatchString(sql),
	}
}

func newDatabaseSession(w *watcher, service string) *databaseSession {
	return &databaseSession{w: w, service: service, prepared: map[string]statement{}}
}

// request returns a whole flight, so that none of a commit's flight is sent before its point.
func (d *databaseSession) request(r *bufio.Reader) ([]byte, error) {
	if !d.started {
		d.started = true
		return readMessage(r, 0)
	}
	var flight []byte
	for more := true; more; {
		message, err := readMessage(r, 1)
		if err == nil {
			more, err = d.note(message[0], message[5:])
		}
		if err != nil {
			return nil, err
		}
		flight = append(flight, message...)
	}
	if d.begun {
		return flight, nil
	}
	// Outside BEGIN, a flight that writes is a transaction of its own.
	var steps []step
	if d.wrote {
		steps = d.w.stepsOfCommit(d.service, d.arguments)
	}
	d.wrote, d.arguments = false, nil
	if !d.w.survives(before, steps...) {
		return nil, errKilled
	}
	d.committing.Store(&steps)
	return flight, nil
}

// note follows one message, and says whether its flight goes on.
func (d *databaseSession) note(kind byte, body []byte) (more bool, err error) {
	switch kind {
	case 'P':
		var parse pgproto3.Parse
		err = parse.Decode(body)
		d.prepared[parse.Name] = classify(parse.Query)
	case 'B':
		var bind pgproto3.Bind
		err = bind.Decode(body)
		d.execute(d.prepared[bind.PreparedStatement], body)
	case 'Q':
		var query pgproto3.Query
		err = query.Decode(body)
		d.execute(classify(query.String), body)
	}
	return strings.IndexByte("PBDEC", kind) >= 0, err // Parse, Bind, Describe, Execute, Close
}

func (d *databaseSession) execute(s statement, arguments []byte) {
	d.arguments = append(d.arguments, arguments...)
	d.begun = s.begins || d.begun && !s.ends
	d.wrote = s.writes || d.wrote && !s.ends
}

// reply withholds all of the answer to a commit until the server is ready again.
func (d *databaseSession) reply(r *bufio.Reader) ([]byte, error) {
	var answer []byte
	for failed := false; ; {
		message, err := readMessage(r, 1)
		if err != nil {
			return nil, err
		}
		answer, failed = append(answer, message...), failed || message[0] == 'E'
		switch steps := d.committing.Load(); {
		case message[0] == 'Z': // ReadyForQuery
			d.committing.Store(nil)
			if steps != nil && !failed && !d.w.survives(after, *steps...) {
				return nil, errKilled
			}
			return answer, nil
		case r.Buffered() == 0 && (steps == nil || len(*steps) == 0):
			return answer, nil
		}
	}
}

// readMessage reads a message whose length follows a tag. Only the first has no tag.
func readMessage(r *bufio.Reader, tagSize int) ([]byte, error) {
	header, err := r.Peek(tagSize + 4)
	if err != nil {
		return nil, err
	}
	message := make([]byte, tagSize+int(binary.BigEndian.Uint32(header[tagSize:])))
	_, err = io.ReadFull(r, message)
	return message, err
}

// stepsOfCommit tells from a transaction's arguments what it does, and for which orders.
func (w *watcher) stepsOfCommit(service string, arguments []byte) (steps []step) {
	if len(arguments) == 0 {
		return nil
	}
	named := orderIDs.FindAllString(string(arguments), -1)
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, tr := range w.trails {
		names := slices.Concat(mentioned(tr.delivered, service, arguments, hears), mentioned(tr.published, service, arguments, marks))
		if len(names) == 0 && slices.Contains(named, id) {
			names = []string{other}
			if call, ok := tr.results[service]; ok {
				names = []string{records + call}
				delete(tr.results, service)
			}
		}
		for _, name := range names {
			steps = append(steps, step{id, action{service, name}})
		}
	}
	return steps
}

func mentioned(events []event, service string, arguments []byte, kind string) (names []string) {
	for _, e := range events {
		if e.service == service && bytes.Contains(arguments, e.key) {
			names = append(names, kind+e.name)
		}
	}
	return names
}
