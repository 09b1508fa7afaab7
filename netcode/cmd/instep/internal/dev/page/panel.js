// A Panel is one copy of the game in a frame, with its figures and controls.
//
// The game finds it as frameElement.instepPanel (see netcode/panel_js.go). It reads room, name and
// spectates, and calls attach, report, record and desync. Whatever it sends is shown as text.

// A replay stops growing at this size, and still plays up to there.
const maxReplayBytes = 256e6;
const maxDesyncsShown = 5;
// Rates are taken over this many reports, which come four times a second.
const reportsInRate = 8;

const size = bytes => bytes < 1e4 ? `${Math.round(bytes)} B` : `${Math.round(bytes / 1000)} KB`;

export class Panel {
  #section = document.getElementById("panel").content.firstElementChild.cloneNode(true);
  #frame = this.#find("iframe");
  #onEntered;
  #setLink; // the match's; it returns an error's text, or ""
  #link = ""; // the last one that was valid
  #isCut = false;
  #reports = [];
  #replay = [];
  #replayBytes = 0;

  constructor(parent, { title, code, name, spectates, onEntered }) {
    this.room = `${location.origin}/${code}?create`;
    this.name = name;
    this.spectates = spectates;
    this.#onEntered = onEntered;

    this.#show("h2", name);
    this.#show(".phase", "has not called netcode.Join");
    this.#find(".link").onchange = event => this.#changeLink(event.target.value.trim());
    this.#find(".cut").onclick = () => this.#toggleCut();
    this.#find(".replay").onclick = () => this.#download(`${title} ${name}.replay`.toLowerCase().replaceAll(" ", "-"));
    // A page gets no event when the focus moves between its frames.
    const watch = setInterval(() => this.#watchFrame(), 200);
    this.#find(".remove").onclick = () => {
      clearInterval(watch);
      this.#section.remove();
    };

    this.#frame.instepPanel = this;
    this.#frame.title = name;
    this.#frame.src = `game/#${code}`;
    parent.append(this.#section);
  }

  // attach says that the game has begun a match. It may begin another later.
  attach(setLink) {
    this.#setLink = setLink;
    this.#reports = [];
    this.#replay = [];
    this.#replayBytes = 0;
    this.#find(".replay").disabled = true;
    this.#enableLink(true);
    // Otherwise the game's own Options.Link holds.
    if (this.#isCut || this.#link) this.#applyLink();
  }

  report(figures) {
    const now = { ...figures, at: performance.now() };
    this.#reports = [...this.#reports.slice(1 - reportsInRate), now];
    const before = this.#reports[0];
    // A total falls when a peer leaves.
    const rate = total => now.at > before.at ? Math.max(0, now[total] - before[total]) * 1000 / (now.at - before.at) : 0;
    const bytes = total => `${size(rate(total))}/s, ${size(now[total])}`;
    // A spectator measures only its path.
    const measured = (selector, text) => this.#show(selector, this.spectates ? "–" : text);

    const seats = now.Seats?.length ? `, seat ${now.Seats.join(" and ")}` : "";
    this.#show(".phase", `${now.Phase}${seats}, frame ${now.Frame}`);
    this.#show(".path", now.Path || "–");
    this.#show(".error", now.Error);
    measured(".round-trip", now.Path ? `${now.RoundTripMilliseconds} ms` : "–");
    measured(".rollbacks", now.Rollbacks ? `${now.Rollbacks}, last ${now.LastRollback} deep` : "0");
    measured(".delay", `${now.Delay} ${now.Delay === 1 ? "frame" : "frames"}`);
    measured(".sent", bytes("BytesSent"));
    measured(".received", bytes("BytesReceived"));
    if (now.Seats?.length) this.#onEntered();
  }

  // record adds whole records to the replay.
  record(bytes) {
    if (this.#replayBytes > maxReplayBytes) return;
    this.#replay.push(bytes);
    this.#replayBytes += bytes.length;
    this.#find(".replay").disabled = false;
  }

  // desync lists a lockstep.Desync. The first ones are kept, since they are nearest to the cause.
  desync({ Frame: frame, Seat: seat, Field: field, Here: here, There: there }) {
    const where = seat < 0 ? "elsewhere" : `at seat ${seat}`;
    const difference = field ? `${field} is ${here} here, and ${there} ${where}` : `the checksum here differs from that ${where}`;
    const text = `Desync on frame ${frame}: ${difference}.`;
    const list = this.#find(".desyncs");
    if (list.lastElementChild?.textContent === text) return;
    if (list.children.length === maxDesyncsShown) list.lastElementChild.remove();
    list.appendChild(document.createElement("li")).textContent = text;
  }

  #changeLink(link) {
    const error = this.#setLink(link);
    this.#show(".link-error", error);
    if (!error) this.#link = link;
    if (this.#isCut) this.#applyLink();
  }

  #toggleCut() {
    this.#isCut = !this.#isCut;
    this.#section.classList.toggle("is-cut", this.#isCut);
    this.#show(".cut", this.#isCut ? "Reconnect" : "Cut off");
    this.#applyLink();
  }

  #applyLink() {
    this.#setLink(this.#isCut ? "loss=100%" : this.#link);
  }

  #enableLink(enabled) {
    this.#find(".link").disabled = this.#find(".cut").disabled = !enabled;
  }

  #download(name) {
    const anchor = document.createElement("a");
    anchor.href = URL.createObjectURL(new Blob(this.#replay));
    anchor.download = name;
    anchor.click();
    URL.revokeObjectURL(anchor.href);
  }

  #watchFrame() {
    this.#section.classList.toggle("focused", document.activeElement === this.#frame);
    // The loading page offers a reload once the game has stopped.
    const reload = this.#frame.contentDocument?.querySelector("#loading button");
    if (reload && !reload.hidden) {
      this.#show(".phase", "stopped");
      this.#enableLink(false);
    }
  }

  #find(selector) {
    return this.#section.querySelector(selector);
  }

  // show leaves the same text alone, so that it can be selected.
  #show(selector, text) {
    const element = this.#find(selector);
    if (element.textContent !== text) element.textContent = text;
  }
}
