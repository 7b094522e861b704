import type { ComponentChildren } from "preact";
import { Dialog } from "./Dialog.tsx";
import { useTask } from "./hooks.ts";
import { Problem } from "./Problem.tsx";

interface Props {
  title: string;
  /** What the button says. */
  verb: string;
  isDangerous?: boolean;
  /** Its owner has something to show after a success. */
  staysOpen?: boolean;
  onSubmit: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

/** Closes once its work has succeeded, and else stays open with the reason. */
export function FormDialog(props: Props) {
  const { title, verb, isDangerous, staysOpen, onSubmit, onClose, children } = props;
  const task = useTask();
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    task.run(async () => {
      await onSubmit(form);
      if (!staysOpen) onClose();
    });
  };
  return (
    <Dialog title={title} onClose={onClose}>
      <form class="fields" onSubmit={submit}>
        {children}
        <Problem error={task.error} />
        <div class="cluster">
          <button type="button" class="last" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class={isDangerous ? "danger" : "primary"} aria-busy={task.isBusy}>
            {task.isBusy ? "Working…" : verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
