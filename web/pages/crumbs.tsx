// A folder's path, with a link to each folder above it.
import { readable } from "../format";
import type { View } from "../parts";

export function Crumbs({ path, page }: { path: string; page: string }): View {
    const parts = path.split("/").filter(Boolean);
    return (
        <nav class="crumbs" aria-label="Folders above">
            <a href="/files?path=/" aria-label="The root">
                /
            </a>
            {parts.map((part, index) => (
                <>
                    {index > 0 && "/"}
                    <a href={`/${index ? page : "files"}?path=/${parts.slice(0, index + 1).join("/")}`}>
                        {readable(part)}
                    </a>
                </>
            ))}
        </nav>
    );
}
