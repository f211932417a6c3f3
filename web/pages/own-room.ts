// What the user's own limits and bookings let them start now.
import { useApi } from "../api";
import type { Nodes, Offers } from "../types";

export interface Booking {
    name: string;
    end: number;
    accounts: string[];
    gpus: number;
    gpu_types: string[];
    partitions: string[];
}

export interface OwnRoom extends Pick<Nodes, "gpus" | "slices"> {
    partitions: { name: string; project: string; max_seconds: number; obstacle: string | null }[];
    bookings: Booking[];
}

/** It asks again every SECONDS, unless that is 0. It is settled once it has an answer or an error. */
export function useOwnRoom(offers: Offers | undefined, seconds = 0): { room?: OwnRoom; isSettled: boolean } {
    const accounts = new Set(offers?.partitions.flatMap((offer) => offer.accounts));
    const projects = [...accounts].sort((a, b) => Number(b === offers?.account) - Number(a === offers?.account));
    const path = offers ? `/room?projects=${encodeURIComponent(projects.join())}` : null;
    const { data, error } = useApi<OwnRoom>(path, seconds);
    return { room: data, isSettled: Boolean(data ?? error) };
}
