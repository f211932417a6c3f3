// The fields in which a form asks for a job on one node: its project, partition, time, GPUs, cores and memory.
import { useState } from "preact/hooks";
import { Field, type Values } from "../form";
import { moment, now, size, span } from "../format";
import type { View } from "../parts";
import type { Offer, Offers } from "../types";
import type { Booking } from "./own-room";
import { namedChoices } from "./templates";

/** What the form held at the last start, by the names of its fields. */
export type Choices = Record<string, string | undefined>;

const HOURS = [0.5, 1, 2, 4, 8, 12, 24, 48, 72, 168];

/** A booking with fewer seconds left is not chosen for the user. It is APP_BOOKING_LEAST_SECONDS. */
const BOOKING_LEAST = 600;
const isLasting = (booking: Booking): boolean => booking.end - now() >= BOOKING_LEAST;

function BookingField({ bookings }: { bookings: Booking[] }): View {
    return (
        <Field
            label="Booking"
            name="reservation"
            initial={bookings.find(isLasting)?.name ?? "none"}
            choices={[
                ...bookings.map(({ name, end }): [string, string] => [name, `${name}, until ${moment(end)}`]),
                ["none", "Do not use a booking"],
            ]}
            hint="An app in a booking ends with it at the latest"
        />
    );
}

/** What a form starts with, where the last start says nothing. */
interface Defaults {
    gpus: number;
    seconds: number;
}

function Resources({
    offer,
    longest,
    defaults,
    last,
    bookings,
}: {
    offer: Offer;
    longest: Offer;
    defaults: Defaults;
    last: Choices;
    bookings: Booking[];
}): View {
    const times = [
        ...HOURS.map((hours) => hours * 3600).filter((seconds) => seconds < offer.max_seconds),
        offer.max_seconds,
    ];
    const named = namedChoices(offer);
    const [type, setType] = useState(last.gpu_type);
    const [wanted, setWanted] = useState(last.gpus);
    const choice = named.find((each) => each.type === type) ?? offer.gpu_choices[0];
    const most = choice?.gpus ?? 0;
    const usual = Math.min(Number(last.gpus ?? defaults.gpus), most);
    const number = wanted !== undefined && Number(wanted) <= most ? Number(wanted) : usual;
    const room = number && choice ? choice : offer.without_gpus;
    const gpus = Array.from({ length: most + 1 }, (_, each): [string, string] => [
        String(each),
        !each ? "None" : choice?.slice ? "One slice" : choice?.shared ? "A share of one" : String(each),
    ]);
    const types = named.map(({ type, slice }): [string, string] => [type, slice ? `${type} (slice)` : type]);
    const any: [string, string] = ["", named.some((each) => each.slice) ? "Any whole GPU" : "Any"];
    const lastTime = times.find((seconds) => `${seconds}s` === last.time);
    const fitting = bookings.filter(
        ({ gpus, gpu_types }) => number > 0 && number <= gpus && (!choice?.type || gpu_types.includes(choice.type)),
    );
    return (
        <>
            <Field
                label="Time"
                name="time"
                initial={`${lastTime ?? Math.min(defaults.seconds, offer.max_seconds)}s`}
                choices={times.map((seconds) => [`${seconds}s`, span(seconds)])}
                hint={
                    longest.max_seconds > offer.max_seconds
                        ? `The partition ${longest.name || "“By its time”"} gives up to ${span(longest.max_seconds)}`
                        : undefined
                }
            />
            {most > 0 && <Field label="GPUs" name="gpus" initial={usual} choices={gpus} onChange={setWanted} />}
            {named.length > 0 && (
                <Field
                    label="Type of GPU"
                    name="gpu_type"
                    initial={last.gpu_type}
                    choices={offer.gpus ? [any, ...types] : types}
                    onChange={setType}
                />
            )}
            {fitting.length > 0 && <BookingField bookings={fitting} />}
            {!offer.whole_nodes && (
                <>
                    <Field
                        label="Cores"
                        name="cores"
                        type="number"
                        initial={last.cores}
                        min={1}
                        max={room.cores}
                        placeholder="Automatic"
                        hint={`${room.default_cores * (number || 1)} by default, up to ${room.cores}`}
                    />
                    <Field
                        label="Memory, in GB"
                        name="memory"
                        type="number"
                        initial={last.memory}
                        min={0.1}
                        step="any"
                        max={Math.floor(room.megabytes / 102.4) / 10}
                        placeholder="Automatic"
                        hint={`${size(room.default_megabytes * (number || 1) * 2 ** 20)} by default, up to ${size(room.megabytes * 2 ** 20)}`}
                    />
                </>
            )}
        </>
    );
}

interface Placement {
    account: string;
    /** It is missing if none of the user's projects may use these partitions. */
    offer?: Offer;
    fields: View;
    /** Returns the API's fields for the form's VALUES. */
    request: (values: Values) => object;
}

/** PARTITIONS limits the choice, unless it is empty. The project and the partition start as those of one of BOOKINGS. */
export function usePlacement(
    offers: Offers,
    partitions: string[],
    defaults: Defaults,
    last: Choices,
    bookings: Booking[] = [],
): Placement {
    const open = offers.partitions.filter((offer) => !partitions.length || partitions.includes(offer.name));
    const accounts = [...new Set(open.flatMap((offer) => offer.accounts))];
    const booked = bookings.find((booking) => isLasting(booking) && Number(last.gpus ?? defaults.gpus) > 0);
    const holder = booked?.accounts.find((name) => name === last.account) ?? booked?.accounts[0];
    const [account, setAccount] = useState(
        [holder, last.account, offers.account].find((name) => accounts.includes(name ?? "")) ?? accounts[0] ?? "",
    );
    const [partition, setPartition] = useState(last.partition);
    const fitting = open
        .filter((offer) => offer.accounts.includes(account))
        .map((offer) => ({ ...offer, max_seconds: offer.max_seconds_by_account[account] ?? offer.max_seconds }));
    const held = bookings.filter((booking) => booking.accounts.includes(account));
    const bookingsIn = ({ name }: Offer): Booking[] => held.filter((booking) => booking.partitions.includes(name));
    const preferred = fitting.some((each) => bookingsIn(each).length)
        ? fitting.filter((each) => bookingsIn(each).length)
        : fitting;
    const offer =
        fitting.find((each) => each.name === partition) ?? preferred.find((each) => each.default) ?? preferred[0];
    const fields = offer ? (
        <div class="fields">
            {accounts.length > 1 && (
                <Field label="Project" name="account" initial={account} choices={accounts} onChange={setAccount} />
            )}
            {fitting.length > 1 && (
                <Field
                    label="Partition"
                    name="partition"
                    initial={offer.name}
                    choices={fitting.map(({ name }) => [name, name || "By its time"])}
                    onChange={setPartition}
                />
            )}
            <Resources
                key={offer.name}
                offer={offer}
                longest={fitting.reduce((best, each) => (each.max_seconds > best.max_seconds ? each : best))}
                defaults={defaults}
                last={last}
                bookings={bookingsIn(offer)}
            />
        </div>
    ) : null;
    const request = (values: Values): object => ({
        account,
        partition: offer?.name,
        time: values.time,
        gpus: Number(values.gpus ?? 0),
        gpu_type: values.gpu_type,
        cores: values.cores,
        memory: values.memory ? `${Math.round(Number(values.memory) * 1024)}M` : undefined,
    });
    return { account, offer, fields, request };
}
