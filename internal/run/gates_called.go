package run

// GatesCalled records that an attempt's agent has called run_gates. The agent waits until [GatesReturned], or
// until its job ends. No rule depends on either event: they let the report count that time as gate time.
type GatesCalled struct {
	Job JobID `json:"job"`
}

func (b GatesCalled) decide(d *decider) error { return d.fromJob(b.Job, b) }

func (GatesCalled) apply(*State, Event) {}

// GatesReturned records that a call of run_gates has ended.
type GatesReturned struct {
	Job JobID `json:"job"`
}

func (b GatesReturned) decide(d *decider) error { return d.fromJob(b.Job, b) }

func (GatesReturned) apply(*State, Event) {}
