package config

// Workers says how machines that share a store work together.
type Workers struct {
	// Remote is the git remote through which the machines exchange commits.
	Remote string `json:"remote"`
	// Only makes the process that owns a run leave all agents and gates to workers.
	Only bool `json:"only"`
}
