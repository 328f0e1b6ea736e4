cat >src/page.js <<'EOF'
import { cleared, press } from "./calculator.js";

let state = cleared;

for (const button of document.querySelectorAll("button")) {
  button.addEventListener("click", () => {
    state = press(state, button.value);
    document.querySelector("output").value = state.display;
  });
}
EOF
echo '<script type="module" src="src/page.js"></script>' >>index.html
echo 'Each button presses its value.'
