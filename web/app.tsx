// The frame around the pages.
import "./style.css";
import { render } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, call, messageOf, setCsrf } from "./api";
import { keepFocus } from "./focus";
import { sentence } from "./format";
import { Navigation } from "./navigation";
import { Account } from "./pages/account";
import { Admin } from "./pages/admin";
import { Apps } from "./pages/apps";
import { Backups } from "./pages/backups";
import { ClusterHistory } from "./pages/cluster";
import { Compose } from "./pages/compose";
import { Editor } from "./pages/editor";
import { Endpoints } from "./pages/endpoints";
import { Files } from "./pages/files";
import { GpuPage } from "./pages/gpu";
import { GpusPage } from "./pages/gpus";
import { JobPage } from "./pages/job";
import { JobsPage } from "./pages/job-list";
import { Starting } from "./pages/launches";
import { Limits } from "./pages/limits";
import { Lobby } from "./pages/lobby";
import { NodePage } from "./pages/node";
import { Overview } from "./pages/overview";
import { Preview } from "./pages/preview";
import { ProjectPage } from "./pages/project";
import { Projects } from "./pages/projects";
import { ReportPage } from "./pages/report";
import { RequestPage, Requests } from "./pages/requests";
import { Storage } from "./pages/storage";
import { Terminals } from "./pages/terminals";
import { UsagePage } from "./pages/usage";
import { Notice, Session, type View } from "./parts";
import { pageAddress, useRoute } from "./router";
import type { Me } from "./types";

function pageAt(name: string, id: string | undefined): View {
    const pages: Record<string, () => View> = {
        apps: () => <Apps />,
        endpoints: () => <Endpoints />,
        starting: () => <Starting id={id ?? ""} />,
        jobs: () => (id ? <JobPage id={id} /> : <JobsPage />),
        gpus: () => (id ? <GpuPage node={id} index={location.pathname.split("/")[3] ?? ""} /> : <GpusPage />),
        nodes: () => (id ? <NodePage name={id} /> : <GpusPage />),
        history: () => <ClusterHistory />,
        compose: () => <Compose />,
        files: () => <Files />,
        edit: () => <Editor />,
        view: () => <Preview />,
        backups: () => <Backups />,
        terminal: () => <Terminals />,
        storage: () => <Storage />,
        usage: () => <UsagePage />,
        report: () => <ReportPage />,
        limits: () => <Limits />,
        requests: () => (id ? <RequestPage id={id} /> : <Requests />),
        projects: () => (id ? <ProjectPage name={id} /> : <Projects />),
        account: () => <Account />,
        admin: () => <Admin />,
    };
    return pages[name]?.() ?? <Overview />;
}

function Frame({ name, id }: { name: string; id?: string }): View {
    const main = useRef<HTMLElement>(null);
    const address = pageAddress();
    const shown = useRef(address);
    useLayoutEffect(() => {
        if (address !== shown.current) main.current?.focus({ preventScroll: true });
        shown.current = address;
        scrollTo(0, 0);
    }, [address]);
    return (
        <div class="frame">
            <a class="skip" href="#main">
                Skip to the page
            </a>
            <Navigation page={name} />
            <main id="main" ref={main} tabIndex={-1}>
                <div class="stack" key={address}>
                    {pageAt(name, id)}
                </div>
            </main>
        </div>
    );
}

function Portal(): View {
    const [name = "", id] = useRoute();
    const [me, setMe] = useState<Me | null>();
    const [trouble, setTrouble] = useState("");
    const refresh = (): void =>
        void call<Me>("GET", "/me").then(
            (found) => {
                setCsrf(found.csrf);
                setMe(found);
            },
            (error) => {
                if (!(error instanceof ApiError && error.status === 401)) return setTrouble(messageOf(error));
                setCsrf("");
                setMe(null);
            },
        );
    useEffect(() => {
        refresh();
        addEventListener("signed-out", refresh);
    }, []);
    if (me === null || ["signup", "reset", "forgot"].includes(name))
        return <Lobby page={name} token={id} onSignIn={refresh} />;
    if (!me)
        return trouble ? (
            <main class="lobby">
                <Notice tone="bad">
                    {sentence(trouble)}. <a href="/status">Status</a>
                </Notice>
            </main>
        ) : null;
    return (
        <Session.Provider value={{ me, refresh }}>
            <Frame key={me.user} name={name} id={id} />
        </Session.Provider>
    );
}

const root = document.getElementById("root") as HTMLElement;
keepFocus(root);
render(<Portal />, root);
