// The end of a file that grows.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, messageOf, pause } from "../api";
import { readable, sentence, size } from "../format";
import { Empty, type View } from "../parts";
import type { Tail } from "../types";

const KEPT = 400_000;

/** Without colours, and with only the last state of a progress bar. */
export const tidy = (text: string): string =>
    text
        // eslint-disable-next-line no-control-regex
        .replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "")
        .split("\n")
        .map((line) => line.slice(line.lastIndexOf("\r", line.length - 2) + 1))
        .join("\n");

/** PATH ends where a parameter can follow. */
export function Log({ path, follows }: { path: string; follows: boolean }): View {
    const [text, setText] = useState<string>();
    const [file, setFile] = useState<Tail>();
    const [error, setError] = useState("");
    const box = useRef<HTMLPreElement>(null);
    const isAtEnd = useRef(true);
    useEffect(() => {
        let isOver = false;
        void (async () => {
            let next = 0;
            do {
                try {
                    const tail = next && document.hidden ? null : await call<Tail>("GET", `${path}from=${next}`);
                    const goesOn = next > 0 && tail?.from === next;
                    if (tail && !isOver)
                        setText((old) => ((goesOn ? old : tail.from ? "…\n" : "") + tail.text).slice(-KEPT));
                    next = tail?.next ?? next;
                    if (tail) setError("");
                    if (tail && !isOver) setFile(tail);
                } catch (failure) {
                    setError(messageOf(failure));
                }
                await pause(2000);
            } while (follows && !isOver);
        })();
        return () => void (isOver = true);
    }, [path, follows]);
    useLayoutEffect(() => void (isAtEnd.current && box.current?.scrollTo(0, box.current.scrollHeight)), [text]);
    if (!text) return <Empty>{text === undefined ? sentence(error) || "Loading…" : "It has printed nothing."}</Empty>;
    return (
        <>
            {error && <p class="faint">This may not be up to date. {sentence(error)}</p>}
            <pre
                class="log"
                ref={box}
                tabIndex={0}
                role="log"
                aria-live="off"
                aria-label="Output"
                onScroll={({ currentTarget: at }) =>
                    (isAtEnd.current = at.scrollHeight - at.scrollTop - at.clientHeight < 30)
                }
            >
                {tidy(text)}
            </pre>
            {file && (
                <p class="faint small name">
                    {text.startsWith("…\n") || text.length >= KEPT ? "This is the end of " : "This is "}
                    {readable(file.path)}, {size(file.size)}.{" "}
                    <a href={`/api/v1/files/content?path=${file.path}`} download>
                        Download all of it
                    </a>
                </p>
            )}
        </>
    );
}
