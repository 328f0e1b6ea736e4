package run

import (
	"fmt"
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// Publication is the latest message on a topic.
type Publication struct {
	Task plan.ID
	Text string
}

// TopicPublished announces a topic, such as "api.interface.defined", to the tasks
// that wait for it and the roles that subscribe to it.
type TopicPublished struct {
	Job   JobID  `json:"job"`
	Topic string `json:"topic"`
	Text  string `json:"text,omitempty"`
}

func (b TopicPublished) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil {
		err = validateText(b.Topic)
	}
	if err == nil {
		err = validateText(b.Topic + b.Text)
	}
	if err != nil {
		return err
	}
	var subscribers []string
	for _, role := range slices.Sorted(maps.Keys(d.Rules.Roles)) {
		// A retry publishes the topic again, which must not start a second task.
		answered := func(other *Task) bool {
			return other.Role == role && other.AddedBy == string(t.ID) && slices.Contains(other.WaitFor, b.Topic)
		}
		if slices.Contains(d.Rules.Roles[role].Subscribe, b.Topic) && !slices.ContainsFunc(d.Tasks, answered) {
			subscribers = append(subscribers, role)
		}
	}
	if err := d.mayAdd(t); err != nil && len(subscribers) > 0 {
		return err
	}
	d.emit(t.ID, b)
	for _, role := range subscribers {
		d.addTask(role, string(t.ID), plan.Task{
			Role:      role,
			Goal:      fmt.Sprintf("Do your role's part now that %s has published %s", t.ID, b.Topic),
			DependsOn: []plan.ID{t.ID},
			WaitFor:   []string{b.Topic},
		})
	}
	return nil
}

func (b TopicPublished) apply(s *State, e Event) {
	s.Topics[b.Topic] = Publication{Task: e.Task, Text: b.Text}
	for _, t := range s.open {
		if t.Question != nil && t.Question.Kind == Unpublished && len(s.missingTopics(t)) == 0 {
			t.Question = nil
		}
	}
}

// TopicAwaited parks a task until a topic is published. It does nothing if the topic is already published.
type TopicAwaited struct {
	Job   JobID  `json:"job"`
	Topic string `json:"topic"`
}

func (b TopicAwaited) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err == nil {
		err = validateText(b.Topic)
	}
	if err != nil {
		return err
	}
	if _, published := d.Topics[b.Topic]; !published {
		d.emit(t.ID, b)
		d.park(t, "it waited for the topic "+b.Topic)
	}
	return nil
}

func (b TopicAwaited) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Topics = append(t.Topics, b.Topic)
}

// missingTopics returns the topics that t's agent waits for. A person who has taken the task waits for none.
func (s *State) missingTopics(t *Task) []string {
	if t.Takeover != nil {
		return nil
	}
	topics := t.Topics
	if !t.topicsWaived {
		topics = slices.Concat(t.WaitFor, t.Topics)
	}
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool {
		_, published := s.Topics[topic]
		return published
	})
}

// askAboutTopics asks a person about the tasks that still wait for a topic when the run is idle. Such a wait
// cannot be refused earlier, because any task might publish the topic.
func (d *decider) askAboutTopics() (asked bool) {
	for _, t := range d.open {
		if missing := d.missingTopics(t); len(missing) > 0 {
			d.emit(t.ID, PersonAsked{Question{Kind: Unpublished, Text: "it waits for " + english.List(missing) + ", which no task is left to publish"}})
			asked = true
		}
	}
	return asked
}
