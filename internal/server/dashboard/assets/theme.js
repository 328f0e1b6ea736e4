// The theme is the system's, until the person chooses the other.
import { h } from "./dom.js";

const root = document.documentElement;
const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

root.style.colorScheme = localStorage.getItem("theme") ?? "";

function toggle() {
  const theme = (root.style.colorScheme || system()) === "dark" ? "light" : "dark";
  root.style.colorScheme = theme === system() ? "" : theme;
  localStorage.setItem("theme", root.style.colorScheme);
}

export const themeButton = () =>
  h("button.button.quiet", { onclick: toggle, "aria-label": "Switch between light and dark" }, h("span.half-moon"));
