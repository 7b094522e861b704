import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { pageTitle } from "../state/route.ts";
import { Icon } from "./Icon.tsx";

interface Props {
  title: string;
  subtitle?: ComponentChildren;
  children?: ComponentChildren;
}

/** The strip above a page, with its controls as children. It also names the browser's tab. */
export function Bar({ title, subtitle, children }: Props) {
  useEffect(() => {
    pageTitle.value = title;
  }, [title]);
  return (
    <header class="bar">
      <a class="button quiet square back" href="#/" aria-label="All threads">
        <Icon name="back" />
      </a>
      <hgroup>
        <h1 class="clipped" title={title}>
          {title}
        </h1>
        {subtitle && (
          <p class="clipped">
            <small>{subtitle}</small>
          </p>
        )}
      </hgroup>
      {children}
    </header>
  );
}

export function Page({ children }: { children: ComponentChildren }) {
  return (
    <div class="page" tabIndex={0}>
      {children}
    </div>
  );
}
