// Showing an image or a notebook, and offering to unpack an archive. Nothing here can run: an image is only an <img>,
// and a notebook's HTML is left out.
import { useEffect, useState } from "preact/hooks";
import { ApiError, failureOf, type Loaded } from "../api";
import { Field, Form } from "../form";
import { nameOf, parentOf } from "../format";
import { Await, Card, Empty, Page, type View } from "../parts";
import { go, rawQuery } from "../router";
import { tidy } from "./log";
import { ARCHIVE_SUFFIX, pathIn, startOperation } from "./operations";

const MEGABYTES_MAX = 50;
const IMAGE_TYPES: Record<string, string> = {
    png: "png",
    jpg: "jpeg",
    jpeg: "jpeg",
    gif: "gif",
    webp: "webp",
    bmp: "bmp",
    svg: "svg+xml",
};

const suffixOf = (path: string): string => path.slice(path.lastIndexOf(".") + 1).toLowerCase();
export const hasPreview = (path: string): boolean =>
    ARCHIVE_SUFFIX.test(path) || suffixOf(path) === "ipynb" || Object.hasOwn(IMAGE_TYPES, suffixOf(path));

/** A notebook has a text as a string or as a list of lines. */
type Lines = string | string[];
interface Output {
    text?: Lines;
    traceback?: string[];
    data?: Record<string, Lines>;
}
interface Cell {
    cell_type: string;
    source: Lines;
    outputs?: Output[];
}
const joined = (lines?: Lines): string => [lines ?? ""].flat().join("");

async function download(path: string): Promise<Blob> {
    const response = await fetch(`/api/v1/files/content?path=${path}`);
    if (!response.ok)
        throw new ApiError(
            response.status,
            ((await response.json()) as { error: string }).error,
            [400, 403, 404].includes(response.status),
        );
    if (Number(response.headers.get("Content-Length") ?? Infinity) <= MEGABYTES_MAX * 2 ** 20) return response.blob();
    await response.body?.cancel();
    throw new ApiError(413, `only a file of up to ${MEGABYTES_MAX} MB is shown here; download this one`, true);
}

const addressOf = (image: Blob, type: string): Promise<string> =>
    new Promise((resolve) => {
        const reader = new FileReader();
        reader.onload = () => resolve(reader.result as string);
        reader.readAsDataURL(new Blob([image], { type: `image/${type}` }));
    });

async function readCells(file: Blob): Promise<Cell[]> {
    const notebook = (await new Response(file).json().catch(() => null)) as { cells?: Cell[] } | null;
    if (!Array.isArray(notebook?.cells)) throw new ApiError(400, "this file is not a notebook, or it is damaged", true);
    return notebook.cells;
}

function usePreview(path: string): Loaded<string | Cell[]> {
    const [state, setState] = useState<Omit<Loaded<string | Cell[]>, "reload">>({});
    const type = IMAGE_TYPES[suffixOf(path)];
    const reload = (): void =>
        void download(path)
            .then<string | Cell[]>((file) => (type ? addressOf(file, type) : readCells(file)))
            .then(
                (data) => setState({ data }),
                (error) => setState(failureOf(error)),
            );
    useEffect(reload, [path]);
    return { ...state, reload };
}

function Picture({ address, name }: { address: string; name: string }): View {
    const [isBroken, setBroken] = useState(false);
    if (isBroken) return <Empty>This is not an image that the browser can show.</Empty>;
    return <img class="preview" src={address} alt={name} onError={() => setBroken(true)} />;
}

function CellOutput({ output: { text, traceback, data } }: { output: Output }): View {
    const type = ["image/png", "image/jpeg"].find((each) => data?.[each]);
    if (type) return <Picture address={`data:${type};base64,${joined(data?.[type])}`} name="A figure" />;
    return (
        <pre class="cell">{tidy(joined(text ?? data?.["text/plain"] ?? traceback?.map((line) => `${line}\n`)))}</pre>
    );
}

const Notebook = ({ cells }: { cells: Cell[] }): View => (
    <>
        {!cells.length && <Empty>This notebook has no cells.</Empty>}
        {cells.map((cell) => (
            <>
                {cell.cell_type === "code" ? (
                    <pre class="cell source">{joined(cell.source)}</pre>
                ) : (
                    <p class="prose">{joined(cell.source)}</p>
                )}
                {cell.outputs?.map((output) => (
                    <CellOutput output={output} />
                ))}
            </>
        ))}
    </>
);

const Content = ({ path }: { path: string }): View => (
    <Await from={usePreview(path)}>
        {(found) =>
            typeof found === "string" ? <Picture address={found} name={nameOf(path)} /> : <Notebook cells={found} />
        }
    </Await>
);

const Archive = ({ path }: { path: string }): View => (
    <Form
        name="unpack"
        about={path}
        submit="Unpack"
        send={({ name }) => startOperation("unpack", path, pathIn(parentOf(path), String(name)))}
        after={() => go(`/files?path=${parentOf(path)}`)}
    >
        <p>This is an archive. Unpack it into a new folder beside it, or download it.</p>
        <Field label="Name of the folder" name="name" initial={nameOf(path).replace(ARCHIVE_SUFFIX, "")} required />
    </Form>
);

export function Preview(): View {
    const path = rawQuery("path");
    return (
        <Page
            title={nameOf(path)}
            actions={
                <>
                    {["ipynb", "svg"].includes(suffixOf(path)) && (
                        <a class="button" href={`/edit?path=${path}`}>
                            Edit as text
                        </a>
                    )}
                    <a class="button" href={`/api/v1/files/content?path=${path}`}>
                        Download
                    </a>
                    <a class="button" href={`/files?path=${parentOf(path)}`}>
                        Its folder
                    </a>
                </>
            }
        >
            <Card>{ARCHIVE_SUFFIX.test(path) ? <Archive path={path} /> : <Content path={path} />}</Card>
        </Page>
    );
}
