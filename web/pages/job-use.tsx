// What a job used over time.
import { useApi } from "../api";
import { Lines } from "../chart";
import { sentence, size } from "../format";
import { Card, Empty, type View } from "../parts";
import type { Why } from "../types";

interface Use {
    cpu: { at: number; bytes: number; millicores: number | null }[];
    gpu: { at: number; node: string; percent: number | null }[];
}

function Charts({ id, why, runs }: { id: string; why: Why; runs: boolean }): View {
    const { data: use, error } = useApi<Use>(`/jobs/${id}/use`, runs ? 15 : 0);
    if (!use) return <Empty>{error ? sentence(error) : "Loading…"}</Empty>;
    if (!use.cpu.length && !use.gpu.length)
        return <Empty>Nothing was measured{runs ? " yet. The first figures come within a minute." : "."}</Empty>;
    const nodes = [...new Set(use.gpu.map((point) => point.node))];
    return (
        <div class="charts">
            <Lines
                title="GPUs busy"
                most={100}
                show={(value) => `${value}%`}
                lines={nodes.map((node) =>
                    use.gpu
                        .filter((point) => point.node === node && point.percent !== null)
                        .map((point) => [point.at, point.percent ?? 0]),
                )}
            />
            <Lines
                title="Cores busy"
                most={Number(why.details.cores)}
                show={(value) => value.toFixed(1)}
                lines={[
                    use.cpu
                        .filter((point) => point.millicores !== null)
                        .map((point) => [point.at, (point.millicores ?? 0) / 1000]),
                ]}
            />
            <Lines
                title="Memory"
                most={Number(why.details.megabytes) * 2 ** 20}
                show={size}
                lines={[use.cpu.map((point) => [point.at, point.bytes])]}
            />
        </div>
    );
}

export const JobUse = (props: { id: string; why: Why; runs: boolean }): View => (
    <Card title="Use over time">
        <Charts {...props} />
    </Card>
);
