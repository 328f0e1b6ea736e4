package git

import "sync"

// memoSize is the most answers that a memo holds.
const memoSize = 256

// memo keeps answers of git that can never change, because they are about objects that are named by their ids. It
// forgets them all when it is full, since questions are repeated mostly within seconds.
type memo struct {
	mu      sync.Mutex
	answers map[string]string
}

func (m *memo) get(question string) (answer string, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	answer, known = m.answers[question]
	return answer, known
}

func (m *memo) put(question, answer string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil || len(m.answers) == memoSize {
		m.answers = map[string]string{}
	}
	m.answers[question] = answer
}
