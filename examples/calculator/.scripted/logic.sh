mkdir -p src
cat >src/calculator.js <<'EOF'
const operations = { "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b };

export const cleared = { display: "0", typing: false };

/** Returns the state after a key: a digit, or one of . + - * / = C. */
export function press(state, key) {
  if (key === "C") return cleared;
  if (key === "=") return { display: result(state), typing: false };
  if (key in operations) {
    const display = state.typing ? result(state) : state.display;
    return { display, typing: false, left: Number(display), operator: key };
  }
  const typed = state.typing ? state.display : "0";
  if (!/^[\d.]$/.test(key) || (key === "." && typed.includes("."))) return state;
  return { ...state, display: (typed + key).replace(/^0(?=\d)/, ""), typing: true };
}

function result({ left, operator, display }) {
  const value = operator ? operations[operator](left, Number(display)) : Number(display);
  return Number.isFinite(value) ? String(Number(value.toPrecision(12))) : "Error";
}
EOF
echo 'press(state, key) returns the next state, starting from cleared. state.display is the text to show.'
