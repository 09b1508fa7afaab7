// This builds the game, and then keeps a panel for each player and spectator.
import { Panel } from "./panel.js";

const find = id => document.getElementById(id);

async function build() {
  const response = await fetch("build", { method: "POST" }).catch(() => {
    throw new Error("instep dev has stopped. Start it again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  const result = await response.json();
  document.title = document.querySelector("h1").textContent = `${result.Title} · instep dev`;
  if (result.Error) throw new Error(result.Error);
  return result;
}

function play({ Title: title, Players: players, Code: code }) {
  const counts = { Player: 0, Spectator: 0 };
  const add = role => new Panel(document.querySelector("main"), {
    title, code, name: `${role} ${++counts[role]}`, spectates: role === "Spectator",
    // A spectator cannot make the room, so it must wait until a player has.
    onEntered: () => find("add-spectator").disabled = false,
  });
  for (let i = 0; i < players; i++) add("Player");
  find("add-player").onclick = () => add("Player");
  find("add-spectator").onclick = () => add("Spectator");
  find("add-player").disabled = false;
  find("room").textContent = `${location.origin}/${code}`;
}

find("rebuild").onclick = () => location.reload();
const began = performance.now();
try {
  play(await build());
  find("status").textContent = `Built in ${((performance.now() - began) / 1000).toFixed(1)} s. Click a game to give it the keyboard. Reload the page to rebuild.`;
} catch (error) {
  find("status").textContent = "Reload the page to try again.";
  find("failure").textContent = error.message;
  find("failure").hidden = false;
}
