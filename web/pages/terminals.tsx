// Shells on the head. They outlive the page.
import { useEffect } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { Await, Card, Empty, Outcome, Page, Tabs, type View } from "../parts";
import { setView, viewOf } from "../router";

export function Terminals(): View {
    const list = useApi<{ terminals: { id: number }[] }>("/terminals");
    const chosen = Number(viewOf("shell"));
    const choose = (id: number): void => setView({ shell: String(id) });
    const action = useAction(list.reload);
    const ids = list.data?.terminals.map(({ id }) => id) ?? [];
    const shown = ids.includes(chosen) ? chosen : ids[0];
    const open = (): void => void action.run(async () => choose((await call<{ id: number }>("POST", "/terminals")).id));
    const close = async (): Promise<void> => {
        const { terminals } = await call<{ terminals: { id: number; program: string }[] }>("GET", "/terminals");
        const program = terminals.find(({ id }) => id === shown)?.program;
        const job = /^(srun|salloc|sinteractive)$/.test(program ?? "") ? ", and your interactive job with it" : "";
        if (!program || confirm(`Closing this terminal ends ${program}${job}. Close it?`))
            await call("DELETE", `/terminals/${shown}`);
    };
    useEffect(() => void (list.data && !ids.length && open()), [list.data !== undefined]);
    return (
        <Page
            title="Terminal"
            actions={
                <>
                    {shown && <button onClick={() => action.run(close)}>Close</button>}
                    <button onClick={open}>New terminal</button>
                </>
            }
        >
            <Outcome of={action} />
            <Await from={list}>
                {() =>
                    !shown ? (
                        <Card>
                            <Empty>No terminal is open.</Empty>
                        </Card>
                    ) : (
                        <>
                            {ids.length > 1 && (
                                <Tabs
                                    names={ids.map((id) => `Shell ${id}`)}
                                    chosen={`Shell ${shown}`}
                                    onChoose={(name) => choose(Number(name.slice(6)))}
                                />
                            )}
                            <iframe
                                key={shown}
                                class="terminal"
                                title="Terminal. Shift+Escape leaves it."
                                src={`/terminal-frame?id=${shown}`}
                            />
                            <p class="faint small">
                                This is a login machine: <code>sinteractive</code> gives you a shell on a node.
                                Shift+Escape takes the keyboard out of the terminal.
                            </p>
                        </>
                    )
                }
            </Await>
        </Page>
    );
}
