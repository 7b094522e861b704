import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { History } from "./history.ts";

/** The thread that a row is part of. */
export interface Place {
  thread: string;
  cwd: string;
  history: History;
  /** Tells an element whenever it comes near the screen or leaves it. Returns how to stop. */
  watch: (element: Element, tell: (isNear: boolean) => void) => () => void;
  /** Stops following the end, so that what the user has just opened stays where it is. */
  hold: () => void;
}

export const PlaceContext = createContext<Place | undefined>(undefined);

export function usePlace(): Place {
  const place = useContext(PlaceContext);
  if (!place) throw new Error("a row was drawn outside a timeline");
  return place;
}
