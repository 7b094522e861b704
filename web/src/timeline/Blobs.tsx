import type { Blob as Stored } from "hostler";
import { useEffect, useMemo, useState } from "preact/hooks";
import { attempt } from "../state/failures.ts";
import { api } from "../state/session.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { bytes } from "../ui/format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Icon } from "../ui/Icon.tsx";

interface Props {
  thread: string;
  blob: Stored;
  name: string;
}

/** A stored image is shown, and any other file is offered for download. */
export function StoredFile(props: Props) {
  const isImage = /^image\/(png|jpeg|gif|webp)$/.test(props.blob.media_type);
  return isImage ? <Picture {...props} /> : <Download {...props} label={props.name} />;
}

function Picture({ thread, blob, name }: Props) {
  const { value, error } = useLoad(() => api().getBlob(thread, blob.id), [thread, blob.id]);
  const url = useMemo(() => value && URL.createObjectURL(value), [value]);
  useEffect(() => (url ? () => URL.revokeObjectURL(url) : undefined), [url]);
  const [isEnlarged, setEnlarged] = useState(false);
  if (!url) return <small>{error ? `${name} could not be loaded.` : name}</small>;
  return (
    <>
      <button type="button" class="picture" onClick={() => setEnlarged(true)}>
        <img src={url} alt={name} />
      </button>
      {isEnlarged && (
        <Dialog title={name} shape="wide" onClose={() => setEnlarged(false)}>
          <img src={url} alt={name} />
        </Dialog>
      )}
    </>
  );
}

export function Download({ thread, blob, name, label }: Props & { label: string }) {
  const save = async () => {
    // With no type of its own, a browser never shows it as a page of this site.
    const type = "application/octet-stream";
    const href = URL.createObjectURL(new Blob([await api().getBlob(thread, blob.id)], { type }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    <div>
      <button type="button" class="chip whole" onClick={() => attempt(save)}>
        <Icon name="download" />
        <span class="clipped">{label}</span>
        {bytes(blob.bytes)}
      </button>
    </div>
  );
}
