package saga

// TurnOffFastPath leaves every try to the sweeper.
func (p *Participant[B]) TurnOffFastPath() { p.noFastPath = true }
