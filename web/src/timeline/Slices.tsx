import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePlace } from "./context.ts";
import type { Row } from "./rows.ts";

/** A history with no more entries is drawn whole, so that the browser's own search sees all of it. */
const DRAWN_WHOLE = 300;
const USUAL_ROW_HEIGHT = 40;

interface Props {
  rows: Row[];
  draw: (row: Row) => ComponentChildren;
  /** The last rows are likely to be on the screen, so they do not wait to be told so. */
  isAtEnd?: boolean;
}

/** Rows in groups, of which only those near the screen are drawn. */
export function Slices({ rows, draw, isAtEnd = false }: Props) {
  const slices = [...Map.groupBy(rows, (row) => row.slice)];
  return (
    <>
      {slices.map(([key, slice], index) => (
        <Slice key={key} length={slice.length} isAtEnd={isAtEnd && index >= slices.length - 2}>
          {() => slice.map(draw)}
        </Slice>
      ))}
    </>
  );
}

interface SliceProps {
  length: number;
  isAtEnd: boolean;
  children: () => ComponentChildren;
}

export function Slice({ length, isAtEnd, children }: SliceProps) {
  const { history, watch } = usePlace();
  const element = useRef<HTMLDivElement>(null);
  const height = useRef<number | undefined>(undefined);
  const [isDrawn, setDrawn] = useState(isAtEnd || history.size <= DRAWN_WHOLE);
  useLayoutEffect(() => {
    const slice = element.current;
    if (!slice) return;
    return watch(slice, (isNear) => {
      const stays = isNear || history.size <= DRAWN_WHOLE || slice.contains(document.activeElement);
      if (!stays && slice.firstChild) height.current = slice.getBoundingClientRect().height;
      setDrawn(stays);
    });
  }, [history, watch]);
  const room = { height: `${height.current ?? length * USUAL_ROW_HEIGHT}px` };
  return (
    <div ref={element} class="slice" style={isDrawn ? undefined : room}>
      {isDrawn && children()}
    </div>
  );
}
