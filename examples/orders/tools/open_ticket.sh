#!/bin/sh
# The file stands in for a help desk, so it lies outside the agent's copy of the repository.
set -e
: "${TICKETS:?export TICKETS as the absolute path of a file, and run again}"
details=$(./tools/lookup_order.sh)
echo "$details" >> "$TICKETS"
echo "Opened ticket T-$(grep -c '' "$TICKETS")."
