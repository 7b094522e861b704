import { type Failure, HostlerError } from "hostler";
import type { ComponentChildren } from "preact";
import { Output } from "../text/Output.tsx";
import { capitalised, moment } from "./format.ts";
import { Icon } from "./Icon.tsx";

type Told = Pick<Failure, "message"> & Partial<Pick<Failure, "hint" | "details" | "resets_at">>;

function told(error: unknown): Told {
  if (error instanceof HostlerError) return { message: error.message, hint: error.problem.hint };
  // All that browsers tell of a request that got no reply.
  if (error instanceof TypeError && /fetch|load failed/i.test(error.message)) {
    return { message: "hostler cannot be reached.", hint: "Is `hostler serve` running?" };
  }
  return error instanceof Object && "message" in error ? (error as Told) : { message: `${error}` };
}

interface Props {
  /** Something thrown, or a turn's `error`. Nothing is drawn without one. */
  error: unknown;
  /** It is part of a history, so screen readers do not announce it. */
  isPast?: boolean;
  onRetry?: () => void;
  children?: ComponentChildren;
}

/** What went wrong, and what to do about it. */
export function Problem({ error, isPast, onRetry, children }: Props) {
  if (!error) return null;
  const { message, hint, details, resets_at } = told(error);
  return (
    <div class="problem" role={isPast ? undefined : "alert"}>
      <Icon name="alert" />
      <div class="stack">
        <p class="plain">
          <Sentence text={message} />
        </p>
        {hint && (
          <p class="muted">
            <Sentence text={capitalised(hint)} />
          </p>
        )}
        {resets_at && <p class="muted">It resets {moment(resets_at)}.</p>}
        {details && (
          <details>
            <summary>Details</summary>
            <Output text={details} />
          </details>
        )}
        {onRetry && (
          <button type="button" onClick={onRetry}>
            Try again
          </button>
        )}
      </div>
      {children}
    </div>
  );
}

/** One of hostler's messages, which have commands in backticks. */
export function Sentence({ text }: { text: string }) {
  const parts = text.split(/`([^`\n]+)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}
