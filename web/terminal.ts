// One terminal, in a frame of its own.
import "./styles/terminal.css";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { ApiError, call, pause, setCsrf } from "./api";
import type { Me } from "./types";

const path = `/terminals/${Number(new URLSearchParams(location.search).get("id"))}`;
const terminal = new Terminal({
    fontSize: 14,
    // Without room below the letters, DejaVu Sans Mono loses its underscores.
    lineHeight: 1.15,
    fontFamily: "ui-monospace, Menlo, Consolas, monospace",
    scrollback: 5000,
    theme: { background: "#10181c" },
});
const fit = new FitAddon();

// What is typed while a call is under way goes in the next, so the order holds.
let typed = "";
let isDue = false;
let isSending = false;
let isCutOff = false;
async function send(text: string): Promise<void> {
    typed += text;
    isDue = true;
    if (isSending) return;
    for (isSending = true; isDue;) {
        const piece = typed;
        typed = "";
        isDue = false;
        await call("PATCH", `${path}?columns=${terminal.cols}&rows=${terminal.rows}`, piece).then(
            () => (isCutOff = false),
            () => {
                if (piece && !isCutOff)
                    terminal.write("\r\n[The connection is lost. What you type may not arrive.]\r\n");
                isCutOff ||= piece !== "";
            },
        );
    }
    isSending = false;
}

async function follow(): Promise<void> {
    for (let next = 0; ;) {
        try {
            const output = await call<{ data: string; next: number; ended: boolean }>("GET", `${path}?from=${next}`);
            // Old output may hold questions to the terminal, which must not be answered again.
            terminal.options.disableStdin = !next;
            await new Promise<void>((resolve) =>
                terminal.write(
                    Uint8Array.from(atob(output.data), (byte) => byte.charCodeAt(0)),
                    resolve,
                ),
            );
            terminal.options.disableStdin = false;
            next = output.next;
            if (output.ended) return;
        } catch (error) {
            if (error instanceof ApiError && error.status >= 400 && error.status < 429) return;
            await pause(1000);
        }
    }
}

async function start(): Promise<void> {
    setCsrf((await call<Me>("GET", "/me")).csrf);
    terminal.loadAddon(fit);
    terminal.open(document.body);
    terminal.onData((text) => void send(text));
    terminal.attachCustomKeyEventHandler((event) => {
        const leaves = event.key === "Escape" && event.shiftKey;
        if (!leaves) return true;
        // A browser would also open its task manager.
        event.preventDefault();
        parent.document.querySelector<HTMLElement>("main")?.focus();
        return false;
    });
    new ResizeObserver(() => (fit.fit(), void send(""))).observe(document.body);
    // Somebody who has gone on to the navigation meanwhile stays there.
    if (parent.document.activeElement?.matches("body, main, main *")) terminal.focus();
    await follow();
    terminal.write("\r\n[The shell has ended.]");
}

void start();
