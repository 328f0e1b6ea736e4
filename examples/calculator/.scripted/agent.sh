# This stands in for a coding agent, and knows one goal. Like any command agent, it gets
# its prompt on standard input, edits the current folder, and answers on standard output.
set -eu
prompt=$(cat)

told() { case $prompt in *"$1"*) ;; *) return 1 ;; esac }

# replace FILE OLD NEW, where OLD is a pattern of sed's.
replace() {
	text=$(sed "s|$2|$3|" "$1")
	printf '%s\n' "$text" >"$1"
}

if [ "$SYMPHONY_ROLE" != planner ]; then
	. ".scripted/$SYMPHONY_TASK.sh"
elif told 'Build a calculator'; then
	cat .scripted/plan.yaml
else
	echo 'The scripted agent knows only "Build a calculator". For another goal, remove `agents` from symphony.yaml.' >&2
	exit 1
fi
