package events

// serviceDecoders reads the events that any service may publish under its own
// name. They are listed by the last word of their type.
var serviceDecoders = map[string]func(service string, data []byte) (Event, error){
	"MessageDeadLettered": func(service string, data []byte) (Event, error) {
		return decodeOwn(MessageDeadLettered{Service: service}, data)
	},
	"DeadLetterClosed": func(service string, data []byte) (Event, error) {
		return decodeOwn(DeadLetterClosed{Service: service}, data)
	},
	"ReviewOpened": func(service string, data []byte) (Event, error) {
		return decodeOwn(ReviewOpened{Service: service}, data)
	},
	"CaseOpened": func(service string, data []byte) (Event, error) {
		return decodeOwn(CaseOpened{Service: service}, data)
	},
	"CaseClosed": func(service string, data []byte) (Event, error) {
		return decodeOwn(CaseClosed{Service: service}, data)
	},
	"ReconciliationFinished": func(service string, data []byte) (Event, error) {
		return decodeOwn(ReconciliationFinished{Service: service}, data)
	},
	"ReviewClosed": func(service string, data []byte) (Event, error) {
		return decodeOwn(ReviewClosed{Service: service}, data)
	},
}
