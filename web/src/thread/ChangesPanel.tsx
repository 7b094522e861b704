import { api } from "../state/session.ts";
import { Diff } from "../text/Diff.tsx";
import { splitDiff } from "../text/unified.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { Empty, Loading } from "../ui/Empty.tsx";
import { count } from "../ui/format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Problem } from "../ui/Problem.tsx";

const MAX_FILES = 100;

/** All that a thread has changed, as `hostler diff` prints it. */
export function ChangesPanel({ thread, onClose }: { thread: string; onClose: () => void }) {
  const {
    value: files,
    error,
    reload,
  } = useLoad(async () => splitDiff(await api().getDiff(thread)), [thread]);
  return (
    <Dialog title="Changes" shape="wide panel" onClose={onClose}>
      <div class="stack">
        <Problem error={error} onRetry={reload} />
        {!files && !error && <Loading />}
        {files?.length === 0 && (
          <Empty icon="changes" title="No file has changed">
            <p class="muted">What this thread changes will be gathered here.</p>
          </Empty>
        )}
        {files?.slice(0, MAX_FILES).map(({ path, diff }, index) => (
          <Diff key={index} path={path} diff={diff} />
        ))}
        {files && files.length > MAX_FILES && (
          <p class="muted">
            For the other {count(files.length - MAX_FILES, "file")}, run{" "}
            <code>hostler diff {thread}</code>.
          </p>
        )}
      </div>
    </Dialog>
  );
}
