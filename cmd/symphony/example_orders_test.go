package main

import (
	"os"
	"path/filepath"
	"testing"
)

// ordersAgent acts on what the tools tell it. Its first answer fits no outcome, so each task is tried again.
const ordersAgent = `order=$(grep -o 'Look up order [0-9]*' | head -n 1 | tr -dc 0-9)
if [ $SYMPHONY_ROLE = planner ]; then
	sed "s/1042/$order/" plan.yaml
	exit
fi
call() { symphony tool $1 "{\"order\": \"$order\"}"; }
case $(call lookup_order) in
*'Delivered: not yet'*) answer="Ticket opened. $(call open_ticket)" ;;
*'Delivered: 2025'*) answer='No ticket needed.' ;;
esac
[ $SYMPHONY_ATTEMPT = 1 ] || echo "$answer"
`

func TestOrdersExampleOpensOneTicketAndOnlyIfLate(t *testing.T) {
	u := newUser(t)
	if u == nil {
		return
	}
	u.check(os.CopyFS(u.repo, os.DirFS("../../examples/orders")))
	settings, err := os.ReadFile(filepath.Join(u.repo, "symphony.yaml"))
	u.check(err)
	u.commit(map[string]string{"agent.sh": ordersAgent, "symphony.yaml": string(settings) + "agents: {default: {command: sh agent.sh}}\n"})
	u.env = append(u.env, "TICKETS="+filepath.Join(u.repo, "tickets.txt"))

	out := u.exits(0, "symphony", "run", "Look up order 1041, and open a ticket only if it is late")
	u.expect("the output", out, `^answer +order: No ticket needed\.$`)
	u.exits(1, "test", "-e", "tickets.txt")

	out = u.exits(0, "symphony", "run", "Look up order 1042, and open a ticket only if it is late", "--id", "r")
	u.expect("the output", out, `^ order +support +done .*2 attempts`, `^answer +order: Ticket opened\. Opened ticket T-1\.$`, "!^merge", "!add `gates`")
	u.expect("the tickets", u.exits(0, "cat", "tickets.txt"), `\AOrder 1042 .*\n\z`)
	u.expect("the branch's commits", u.exits(0, "git", "rev-list", "main..symphony/r"), "!.")

	u.expect("the written plan", u.exits(0, "symphony", "plan", "--plan", "plan.yaml"), "role: support")
}
