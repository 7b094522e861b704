import { connectWith, signOutReason, token } from "../state/session.ts";
import { useTask } from "../ui/hooks.ts";
import logo from "../ui/logo.svg";
import { Problem } from "../ui/Problem.tsx";

export function SignIn() {
  const task = useTask();
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const given = String(new FormData(event.currentTarget as HTMLFormElement).get("token"));
    signOutReason.value = undefined;
    task.run(async () => {
      await connectWith(given).getServer();
      token.value = given;
    });
  };
  return (
    <main class="sign-in">
      <form class="fields" onSubmit={submit}>
        <img src={logo} alt="" width={36} height={36} />
        <h1>Sign in to hostler</h1>
        <p class="muted">
          <code>hostler serve --open</code> does this for you. Or paste the server's token: its{" "}
          <code>HOSTLER_TOKEN</code>, else the file that it names when it starts.
        </p>
        <label class="field">
          <span>Token</span>
          <input name="token" type="password" autocomplete="off" required />
        </label>
        <Problem error={task.error ?? signOutReason.value} />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
