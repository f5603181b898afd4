package events

// serviceDecoders reads the events that any service may publish under its own
// name. They are listed by the last word of their type.
var serviceDecoders = map[string]func(service string, data []byte) (Event, error){
	"MessageDeadLettered": func(service string, data []byte) (Event, error) {
		return decodeOwn(MessageDeadLettered{Service: service}, data)
	},
}

// MessageDeadLettered says that a service has stored a message it could not use.
type MessageDeadLettered struct {
	Service      string `json:"-"` // carried by the type
	DeadLetterID string `json:"dead_letter_id"`
	Subject      string `json:"subject"`
	Error        string `json:"error"`
}

// EventType implements [Event].
func (e MessageDeadLettered) EventType() string {
	return typePrefix + e.Service + ".MessageDeadLettered"
}
