#!/bin/sh
# A tool runs in the agent's copy of the repository.
while IFS=, read -r order item promised delivered; do
	if [ "$order" = "$SYMPHONY_ARG_ORDER" ]; then
		echo "Order $order ($item). Promised: $promised. Delivered: ${delivered:-not yet}. Today: $(date +%F)."
		exit
	fi
done < orders.csv
echo "There is no such order." >&2
exit 1
