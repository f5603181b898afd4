package saga

// TurnOffFastPath leaves every try to the sweeper.
func (p *Participant[B]) TurnOffFastPath() { p.noFastPath = true }

// SelectAnyDue runs every second.
const SelectAnyDue = selectAnyDue

// ErrCutShort ends a slow try whose slot was needed.
var ErrCutShort = errCutShort
