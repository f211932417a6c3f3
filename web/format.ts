// Figures and names, as people read them.
export function size(bytes: number): string {
    const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
    return `${Number((bytes / 1024 ** power).toPrecision(power ? 3 : 4))} ${["B", "KB", "MB", "GB", "TB", "PB"][power]}`;
}

export function span(seconds: number): string {
    const minutes = Math.floor(seconds / 60);
    const hours = Math.floor(minutes / 60);
    if (minutes < 1) return `${Math.max(Math.round(seconds), 0)} s`;
    if (hours < 1) return `${minutes} min`;
    if (hours < 48) return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
    return hours % 24 ? `${Math.floor(hours / 24)} d ${hours % 24} h` : `${hours / 24} d`;
}

const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const thisYear = new Intl.DateTimeFormat(undefined, {
    day: "numeric",
    month: "short",
    hour: "numeric",
    minute: "2-digit",
});

/** From seconds since the epoch, or from ISO 8601. The present year is left out. */
export function moment(at: number | string): string {
    const date = new Date(typeof at === "number" ? at * 1000 : at);
    return !at ? "" : (date.getFullYear() === new Date().getFullYear() ? thisYear : moments).format(date);
}

export const now = (): number => Date.now() / 1000;
export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** The server's messages continue "tarn: ". One that starts with a name keeps its case. */
export const sentence = (text: string): string =>
    text.replace(
        /^(the|that|this|a|an|you|your|there|only|cannot|give|no|too|sign|it|root|whoever|another)\b/,
        (word) => word.charAt(0).toUpperCase() + word.slice(1),
    );

/** A percent-encoded path, whose bytes may be no UTF-8. */
export const readable = (path: string): string =>
    new TextDecoder().decode(
        Uint8Array.from(
            path.replace(/%([0-9A-F]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16))),
            (byte) => byte.charCodeAt(0),
        ),
    );
export const encoded = (path: string): string => path.split("/").map(encodeURIComponent).join("/");
export const nameOf = (path: string): string => readable(path.slice(path.lastIndexOf("/") + 1));
export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/")) || "/";

/** An array's waiting tasks have an id such as 12_[3-9]. */
export const jobLink = (id: string): string => `/jobs/${id.replace(/_\[.*/, "")}`;
