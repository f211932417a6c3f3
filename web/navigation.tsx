// The list of pages: a column at the side of a desktop's window, and a menu on a phone.
import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "./api";
import { deleteDrafts, hasDrafts } from "./draft";
import { Icon, type IconName } from "./icons";
import { useMe, type View } from "./parts";
import type { Me } from "./types";

type Link = [path: string, title: string, icon: IconName, shows: boolean];

/** The pages that have no link of their own, and the link that stands for each. */
const PARENTS: Record<string, string> = {
    compose: "jobs",
    edit: "files",
    view: "files",
    backups: "files",
    starting: "apps",
    nodes: "gpus",
};

function groupsFor(me: Me): [string, Link[]][] {
    const isUser = !me.operator;
    const isShared = !me.cluster.personal;
    const groups: Record<string, Link[]> = {
        "": [
            ["", "Overview", "home", true],
            ["guide/", "Guide", "book", true],
        ],
        Compute: [
            ["jobs", "Jobs", "list", true],
            ["apps", "Apps", "apps", isUser],
            ["terminal", "Terminal", "terminal", isUser],
            ["endpoints", "Endpoints", "endpoint", isUser],
        ],
        Data: [
            ["files", "Files", "folder", isUser],
            ["storage", "Storage", "disks", isUser && isShared],
        ],
        Allocation: [
            ["projects", "Projects", "people", isShared],
            ["usage", "Usage", "clock", true],
            ["limits", "Limits", "gauge", isShared],
            ["requests", "Requests", "message", isShared],
        ],
        Cluster: [
            ["gpus", "GPUs", "chip", true],
            ["history", "History", "chart", true],
            ["report", "Report", "page", me.administrator || me.leads.length > 0],
            ["status", "Status", "pulse", true],
            ["admin", "Administration", "sliders", me.administrator],
        ],
    };
    return Object.entries(groups)
        .map(([title, links]): [string, Link[]] => [title, links.filter((link) => link[3])])
        .filter(([, links]) => links.length);
}

function signOut(user: string): void {
    const question = "This browser has unsent drafts of yours. Delete them? Cancel keeps them for your next sign-in.";
    if (hasDrafts(user) && confirm(question)) deleteDrafts(user);
    void call("POST", "/auth/sign-out").finally(() => location.assign("/"));
}

/** PAGE is the first part of the path. */
export function Navigation({ page }: { page: string }): View {
    const me = useMe();
    const [isOpen, setOpen] = useState(false);
    const button = useRef<HTMLButtonElement>(null);
    useEffect(() => {
        if (!isOpen) return;
        const close = (): void => {
            setOpen(false);
            document.querySelector("main")?.focus({ preventScroll: true });
        };
        const escape = (event: KeyboardEvent): void => {
            if (event.key !== "Escape") return;
            close();
            button.current?.focus();
        };
        addEventListener("popstate", close);
        addEventListener("keydown", escape);
        return () => {
            removeEventListener("popstate", close);
            removeEventListener("keydown", escape);
        };
    }, [isOpen]);
    const anchor = ([path, title, icon]: Link): View => (
        <a href={`/${path}`} aria-current={path === (PARENTS[page] ?? page) ? "page" : undefined}>
            <Icon name={icon} />
            {title}
        </a>
    );
    return (
        <header class={isOpen ? "side open" : "side"}>
            <div class="masthead">
                <a class="brand" href="/">
                    <img src="/assets/icon.svg" alt="" />
                    <span>{me.cluster.name}</span>
                </a>
                <button class="menu" ref={button} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
                    <Icon name={isOpen ? "close" : "menu"} />
                    Menu
                </button>
            </div>
            <nav aria-label="Pages">
                {groupsFor(me).map(([title, links]) => (
                    <div class="group" role="group" aria-labelledby={title ? `group-${title}` : undefined}>
                        {title && <p id={`group-${title}`}>{title}</p>}
                        {links.map(anchor)}
                    </div>
                ))}
                <div class="who">
                    {!me.operator && anchor(["account", "Account", "person", true])}
                    <p>
                        <span title={me.operator ? undefined : me.user}>{me.operator ? "root" : me.user}</span>
                        <button class="link" onClick={() => signOut(me.user)}>
                            Sign out
                        </button>
                    </p>
                </div>
            </nav>
        </header>
    );
}
