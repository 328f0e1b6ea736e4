cat >index.html <<'EOF'
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Calculator</title>
<link rel="stylesheet" href="style.css">
<main>
  <output>0</output>
  <button value="C">C</button>
  <button value="7">7</button><button value="8">8</button><button value="9">9</button><button value="/">÷</button>
  <button value="4">4</button><button value="5">5</button><button value="6">6</button><button value="x">×</button>
  <button value="1">1</button><button value="2">2</button><button value="3">3</button><button value="-">−</button>
  <button value="0">0</button><button value=".">.</button><button value="=">=</button><button value="+">+</button>
</main>
EOF
cat >style.css <<'EOF'
main { display: grid; grid-template-columns: repeat(4, 4rem); gap: 0.5rem; font: 1.5rem system-ui; }
output { grid-column: span 3; align-self: center; overflow-x: auto; text-align: right; }
button { height: 4rem; font: inherit; }
EOF
echo 'Each key is a button with a value, and the display is the output element.'
