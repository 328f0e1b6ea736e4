package main

import "testing"

func TestCalculatorExampleIsAcceptedInChromium(t *testing.T) {
	u := inExample(t, "calculator", "node", "npm", "chromium")
	if u == nil {
		return
	}
	u.expect("the output", u.exits(0, "symphony", "run", "Build a calculator", "--id", "r"),
		`logic +started(?s:.*)ui +landed`, `ui +started(?s:.*)logic +landed`,
		`^ ui +ui +done`, `^ logic +logic +done`, `^ integrate +ui +done`, `^ tests +qa +done`, `^ accept +qa +done .* 2 attempts`)
	u.expect("what the browser showed", u.exits(0, "symphony", "logs", "r", "accept"),
		`^not ok 6 × 7 = shows 67, want 42$(?s:.*)^ok 6 × 7 = shows 42$`)
	u.expect("the page", u.onBranch("index.html"), `value="\*">×`)
	u.expectGreenClones("npm test")
}
