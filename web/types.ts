// The API's answers, as share/portal/openapi.yaml describes them.
export interface Reply<T> {
    result: T;
    said?: string[];
    notes?: string[];
}
export interface Cluster {
    name: string;
    personal: boolean;
    sign_up: boolean;
    sso: boolean;
    backups: boolean;
    stand_in: boolean;
}
export interface Me {
    user: string;
    name: string;
    email: string;
    administrator: boolean;
    operator: boolean;
    leads: string[];
    password: boolean;
    totp: boolean;
    recovery_codes: number;
    managed: boolean;
    csrf: string;
    cluster: Cluster;
}
export interface Job {
    id: string;
    name: string;
    user: string;
    account: string;
    partition: string;
    state: string;
    reason: string;
    hosts: string;
    submit: number;
    start: number;
    end: number;
    limit: number;
    cores: number;
    gpus: number;
    shards: number;
    slices: number;
    slice_type: string;
    megabytes: number;
    tasks: number;
    /** For a whole array, the number of its tasks in each state. */
    states?: Record<string, number>;
}
export interface Jobs {
    total: number;
    jobs: Job[];
    tasks?: Record<string, number>;
}
export interface Why {
    state: string | null;
    tasks?: Record<string, number>;
    details: Record<string, string | number | undefined>;
    findings: { kind: string; text: string; next?: string; options?: string; job?: string }[];
}
/** A node's GPUs or slices of one type. */
export interface Devices {
    type: string;
    total: number;
    used: number;
    shared?: number;
    free: number;
}
export interface Node {
    name: string;
    state: string;
    works: boolean;
    responding: boolean;
    maintenance: boolean;
    free_gpus: number;
    reason: string;
    gpu_type: string;
    gpus: number;
    used_gpus: number;
    gpu_types: Devices[];
    slice_types: Devices[];
    gpus_out: { index: number; state: "out of service" | "returning"; reason: string }[];
    shards: number;
    used_shards: number;
    cores: number;
    used_cores: number;
    megabytes: number;
    used_megabytes: number;
}
export interface Nodes {
    nodes: Node[];
    gpus: { type: string; total: number; free: number; unavailable: number }[];
    slices: Nodes["gpus"];
    partitions: {
        name: string;
        open: boolean;
        nodes: number;
        running: number;
        waiting: number;
        job_seconds: number;
        wait_seconds: number | null;
    }[];
}
export interface Incident {
    id: number;
    title: string;
    text: string;
    began: string;
    ended: string | null;
}
export interface Status {
    state: string;
    services: { title: string; state: string; detail: string }[];
    incidents: Incident[];
    maintenance: {
        name: string;
        reason: string;
        start: string;
        end: string;
        nodes: string;
        active: boolean;
        every: string | null;
    }[];
}
/** The most that a job may ask for, and what it gets unasked. */
export interface Room {
    cores: number;
    megabytes: number;
    default_cores: number;
    default_megabytes: number;
}
/** The defaults are for one GPU. The type "" is any whole GPU. */
export interface GpuChoice extends Room {
    type: string;
    slice: boolean;
    shared: boolean;
    gpus: number;
}
export interface Offer {
    name: string;
    accounts: string[];
    default: boolean;
    shared: boolean;
    whole_nodes: boolean;
    max_seconds: number;
    max_seconds_by_account: Record<string, number>;
    gpu_types: string[];
    gpu_choices: GpuChoice[];
    without_gpus: Room;
    gpus: number;
    cores: number;
    megabytes: number;
}
export interface Offers {
    account: string;
    partitions: Offer[];
}
export interface App {
    name: string;
    title: string;
    about: string;
    gpus: number;
    missing: string | null;
    fields: { name: string; label: string; default: string }[];
}
export interface Menu {
    title: string;
    partitions: string[];
    apps: App[];
}
export interface Launch {
    id: string;
    app: string;
    title: string;
    submitted: number;
    phase: "submitted" | "starting" | "ready" | "ended" | "unknown";
    state: "waiting" | "starting" | "ready" | "stopping" | "ended" | "failed" | "unknown";
    reason: string;
    job_state: string;
    host: string;
    status: number | null;
}
export interface Tail {
    path: string;
    size: number;
    from: number;
    next: number;
    text: string;
}
/** A path is percent-encoded, and goes into a query as it is. */
export interface Entry {
    name: string;
    path: string;
    kind: "folder" | "file" | "other";
    link: boolean;
    size: number;
    modified: number;
}
export interface Place {
    name: string;
    path: string;
    backups: boolean;
    /** Its folders to which the user can copy. */
    destinations: string[];
}
export interface Listing {
    path: string;
    writable: boolean;
    total: number;
    entries: Entry[];
}
export interface Quota {
    area: string;
    name: string;
    path: string;
    bytes: number;
    files: number;
    byte_limit: number;
    file_limit: number;
    percent: number;
}
export interface Doomed {
    path: string;
    encoded_path: string;
    state: string;
    when: string;
    size?: string;
}
export interface ListedProject {
    name: string;
    title: string;
    description: string;
    requests: "unlisted" | "open" | "with-code";
}
export interface Project extends ListedProject {
    state: string;
    course: boolean;
    leaders: string[];
    members: number;
    joinable: boolean;
    /** The site file names it. */
    declared: boolean;
    ends: string | null;
    archived: boolean;
    /** Its members' accounts end with it. */
    ending_accounts: boolean;
}
export interface Person {
    user: string;
    name: string;
    email: string | null;
    leader?: boolean;
    totp?: boolean;
    disabled: boolean;
    ended?: boolean;
    retired?: boolean;
    /** The account's last day. */
    ends?: string | null;
    /** The login shell; null for an account of a directory server. */
    shell?: string | null;
    projects?: string[];
}
export interface Request {
    id: number;
    kind: string;
    state: string;
    summary: string;
    from: string;
    user: string | null;
    name: string;
    project: string | null;
    reason: string;
    created: string;
    decider: string | null;
    verdict: string | null;
    replies?: { at: string; author: string; text: string }[];
}
export interface Usage {
    rows: {
        project: string;
        user: string;
        month: string;
        jobs: number;
        gpu_hours: number;
        core_hours: number;
        gpu_busy_percent: number | null;
        weighted_gpu_hours: number;
        cost: number | null;
        currency: string | null;
    }[];
    gpu_rates: Record<string, { weight: number; price: number | null; currency: string | null }>;
    budgets: { project: string; gpu_hours: number; used: number; left: number; from: string; until: string | null }[];
}

export interface Endpoint {
    name: string;
    owner: string;
    url: string;
    state: "waiting" | "starting" | "ready" | "unknown" | "stopping" | "idle" | "retrying" | "failed" | "stopped";
    reason: string;
    detail: string;
    job: number;
    host: string;
    idle_seconds: number;
    failures: number;
    retry_at: number;
    users: string[];
    projects: string[];
}
export interface GpuJob {
    job: string;
    number: number;
    user: string;
    project: string;
    end: number | null;
}
export interface Gpu {
    node: string;
    index: number;
    type: string | null;
    state: "free" | "used" | "shared" | "disabled" | "down";
    reason: string;
    owner?: string | null;
    jobs: GpuJob[];
    end: number | null;
    shares?: { total: number; used: number } | null;
    slices?: { type: string; state: string }[] | null;
    sample?: Partial<
        Record<"busy" | "memory" | "memory_size" | "temperature" | "power" | "power_limit" | "throttled", number> &
            Record<"product" | "uuid" | "bus_id", string>
    >;
}
export interface Gpus {
    gpus: Gpu[];
    waiting: { user: string; jobs: number; gpus: number; blocked: number; since: number; start: number | null }[];
    machines: string[];
    private: boolean;
}
/** The figures of one GPU, node, disk or area, or of the cluster. */
export interface Subject {
    node: string;
    name: string;
    values: Record<string, (number | null)[] | undefined>;
}
export interface Series {
    from: number;
    step: number;
    count: number;
    series: Subject[];
}
export interface NodeEvent {
    at: number;
    node: string;
    gpu: number | null;
    kind: string;
    text: string;
}
/** A time in which a job had a GPU. */
export interface GpuUse {
    node: string;
    gpu: number;
    from: number;
    until: number;
    running: boolean;
    shared: boolean;
}
