import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { attempt } from "../state/failures.ts";
import { canNotify, isNotifying, toggleNotifications } from "../state/notifications.ts";
import { route } from "../state/route.ts";
import { token } from "../state/session.ts";
import { nextTheme, theme } from "../state/theme.ts";
import { waiting } from "../state/threads.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import logo from "../ui/logo.svg";
import { ThreadList } from "./ThreadList.tsx";

export function Sidebar() {
  const [showsArchive, setShowsArchive] = useState(false);
  const asks = waiting.value.length;
  return (
    <aside class="sidebar">
      <header>
        <img src={logo} alt="" width={22} height={22} />
        hostler
      </header>
      <nav aria-label="Pages">
        <Link page="new" label="New thread" />
        <Link page="inbox" label="Inbox">
          {asks > 0 && <span class="badge last">{asks}</span>}
        </Link>
        <Link page="providers" label="Providers" />
        <Link page="usage" label="Usage" />
      </nav>
      <ThreadList showsArchive={showsArchive} />
      <footer>
        <button
          type="button"
          class="chip"
          aria-pressed={showsArchive}
          onClick={() => setShowsArchive(!showsArchive)}
        >
          <Icon name="archive" />
          Archived
        </button>
        <span class="last" />
        {canNotify && (
          <IconButton
            icon={isNotifying.value ? "bell" : "bell-off"}
            label={`Turn notifications ${isNotifying.value ? "off" : "on"}`}
            onClick={() => attempt(toggleNotifications)}
          />
        )}
        <IconButton icon={theme.value} label={`Theme: ${theme.value}`} onClick={nextTheme} />
        <IconButton
          icon="sign-out"
          label="Sign out"
          onClick={() => {
            token.value = "";
            location.reload();
          }}
        />
      </footer>
    </aside>
  );
}

function Link(props: { page: string; label: string; children?: ComponentChildren }) {
  const isCurrent = (route.value.page || "new") === props.page;
  return (
    <a href={`#/${props.page}`} aria-current={isCurrent ? "page" : undefined}>
      <Icon name={props.page} />
      {props.label}
      {props.children}
    </a>
  );
}
