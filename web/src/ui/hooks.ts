import { useEffect, useState } from "preact/hooks";
import { connections } from "../state/session.ts";

export interface Loaded<T> {
  value?: T;
  error?: unknown;
  isLoading: boolean;
  reload: () => void;
}

/** Fetches when `keys` change, and again when the server comes back. */
export function useLoad<T>(load: () => Promise<T>, keys: unknown[]): Loaded<T> {
  const key = JSON.stringify(keys);
  const [round, setRound] = useState(0);
  const [result, setResult] = useState<{
    key: string;
    round: number;
    value?: T;
    error?: unknown;
  }>();
  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setResult({ key, round, value }),
      (error: unknown) => isWanted && setResult({ key, round, error }),
    );
    return () => {
      isWanted = false;
    };
  }, [key, round, connections.value]);
  const current = result?.key === key ? result : undefined;
  return { ...current, isLoading: current?.round !== round, reload: () => setRound(round + 1) };
}

export interface Task {
  isBusy: boolean;
  error: unknown;
  run: (work: () => Promise<unknown>) => Promise<void>;
}

/** Something that the user sets off, one at a time, and whose failure is shown in place. */
export function useTask(): Task {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>(undefined);
  const run = async (work: () => Promise<unknown>) => {
    if (isBusy) return;
    setBusy(true);
    setError(undefined);
    await work().catch(setError);
    setBusy(false);
  };
  return { isBusy, error, run };
}
