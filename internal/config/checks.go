package config

// Rules are the architecture rules.
type Rules struct{}

// Checks tunes the built-in checks.
type Checks struct{}

func (c *checker) checks() {}
