mkdir -p test
cat >test/calculator.test.js <<'EOF'
import assert from "node:assert/strict";
import { test } from "node:test";
import { cleared, press } from "../src/calculator.js";

for (const [keys, display] of [
  ["12+30=", "42"],
  ["6*7=", "42"],
  ["2+3*4=", "20"],
  ["9+-4=", "5"],
  ["1/0=", "Error"],
  ["001..5", "1.5"],
  ["5+5C", "0"],
]) {
  test(`${keys} shows ${display}`, () => assert.equal([...keys].reduce(press, cleared).display, display));
}
EOF
echo 'Seven sums, on the logic alone.'
