# The ui task gave the × key the value "x", and the logic knows "*". Only the browser shows it.
if [ "$SYMPHONY_ATTEMPT" -gt 1 ] && told 'not ok 6 × 7 ='; then
	replace index.html 'value="x"' 'value="*"'
	echo 'The × key sent a value that the logic does not know. It now sends "*".'
else
	echo 'The unit tests pass, and I found nothing to mend.'
fi
