import { useErrorBoundary } from "preact/hooks";
import { ProvidersPage } from "../providers/ProvidersPage.tsx";
import { Inbox } from "../requests/Inbox.tsx";
import { failure } from "../state/failures.ts";
import { type Route, route } from "../state/route.ts";
import { isOnline, token } from "../state/session.ts";
import { NewThread } from "../thread/NewThread.tsx";
import { ThreadPage } from "../thread/ThreadPage.tsx";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { Bar, Page } from "../ui/Page.tsx";
import { Problem } from "../ui/Problem.tsx";
import { UsagePage } from "../usage/UsagePage.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { SignIn } from "./SignIn.tsx";

export function App() {
  if (!token.value) return <SignIn />;
  const { page, id } = route.value;
  return (
    <div class={page ? "shell" : "shell at-home"}>
      <div role="status">
        {!isOnline.value && (
          <p class="offline">
            <Icon name="working" />
            <span>
              Reconnecting. Threads keep running; if the server has stopped, run{" "}
              <code>hostler serve</code>.
            </span>
          </p>
        )}
      </div>
      <Sidebar />
      <main>
        <Current key={`${page || "new"}/${id}`} page={page} id={id} />
      </main>
      <div class="toasts">
        <Problem error={failure.value}>
          <IconButton
            icon="close"
            label="Dismiss"
            onClick={() => {
              failure.value = undefined;
            }}
          />
        </Problem>
      </div>
    </div>
  );
}

function Current({ page, id }: Route) {
  const [error, retry] = useErrorBoundary();
  if (error) {
    return (
      <>
        <Bar title="This page could not be drawn" />
        <Page>
          <Problem error={error} onRetry={retry} />
        </Page>
      </>
    );
  }
  if (page === "threads" && id) return <ThreadPage id={id} />;
  if (page === "inbox") return <Inbox />;
  if (page === "providers") return <ProvidersPage />;
  if (page === "usage") return <UsagePage />;
  return <NewThread />;
}
