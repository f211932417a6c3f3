// Shells on the head. They outlive the page.
import { useEffect, useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { Await, Card, Empty, Outcome, Page, Tabs, type View } from "../parts";

export function Terminals(): View {
    const list = useApi<{ terminals: { id: number }[] }>("/terminals");
    const [chosen, choose] = useState(0);
    const action = useAction(list.reload);
    const ids = list.data?.terminals.map(({ id }) => id) ?? [];
    const shown = ids.includes(chosen) ? chosen : ids[0];
    const open = (): void => void action.run(async () => choose((await call<{ id: number }>("POST", "/terminals")).id));
    useEffect(() => void (list.data && !ids.length && open()), [list.data !== undefined]);
    return (
        <Page
            title="Terminal"
            actions={
                <>
                    {shown && (
                        <button onClick={() => action.run(() => call("DELETE", `/terminals/${shown}`))}>Close</button>
                    )}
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
                            <iframe key={shown} class="terminal" title="Terminal" src={`/terminal-frame?id=${shown}`} />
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
