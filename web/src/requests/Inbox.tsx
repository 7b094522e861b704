import { labelOf } from "../state/catalog.ts";
import { attempt } from "../state/failures.ts";
import { canNotify, isNotifying, toggleNotifications } from "../state/notifications.ts";
import { linkTo } from "../state/route.ts";
import { folderOf, threads, titleOf, waiting } from "../state/threads.ts";
import { Empty, Loading } from "../ui/Empty.tsx";
import { baseName, joined } from "../ui/format.ts";
import { Bar, Page } from "../ui/Page.tsx";
import { Card } from "./Card.tsx";

export function Inbox() {
  return (
    <>
      <Bar title="Inbox" />
      <Page>
        {!threads.value ? (
          <Loading />
        ) : waiting.value.length === 0 ? (
          <Empty icon="inbox" title="Nothing waits for you">
            <p class="muted">Approvals, questions and plans of every thread gather here.</p>
            {canNotify && !isNotifying.value && (
              <button type="button" onClick={() => attempt(toggleNotifications)}>
                Notify me when one comes
              </button>
            )}
          </Empty>
        ) : (
          <div class="stack">
            {waiting.value.map(({ thread, request }) => (
              <div key={`${thread.id}/${request.id}`} class="stack asking">
                <p class="clipped">
                  <a href={linkTo(thread.id)}>{titleOf(thread)}</a>{" "}
                  <small title={thread.cwd}>
                    {joined(labelOf(thread.provider), baseName(folderOf(thread) ?? ""))}
                  </small>
                </p>
                <Card thread={thread} request={request} />
              </div>
            ))}
          </div>
        )}
      </Page>
    </>
  );
}
