package config

// Workers says how machines that share a store work together.
type Workers struct {
	// Remote is the git remote through which their commits travel.
	Remote string `json:"remote"`
	// Only keeps the process that owns a run from doing the jobs that no worker offers.
	Only bool `json:"only"`
}
